// Says whether the picture is live, and if it is not, why.

import { Locked } from "./api.js";
import { $ } from "./dom.js";
import { duration } from "./words.js";

export const STALE_AFTER = 8; // seconds

// `mode` is what a fresh picture is called. `delay` is null until there is one.
export function showConnection(mode, delay, fault) {
  let notice = "";
  if (fault instanceof Locked) {
    [mode, notice] = ["Locked", "Open the link that you were given, with its token."];
  } else if (delay > STALE_AFTER) {
    const why = fault ? "The host does not answer" : "The host is catching up";
    [mode, notice] = ["Stale", `${why}. This picture is ${duration(delay)} old. Still trying.`];
  } else if (fault && mode !== "Live") {
    notice = fault instanceof TypeError ? "The host does not answer. Still trying." : fault.message;
  }
  document.body.dataset.mode = $("#mode").textContent = mode;
  Object.assign($("#notice"), { textContent: notice, hidden: !notice });
}
