// QR codes on the screen, to scan from it.

import { send } from "../core/api.js";
import { dialog } from "../core/dialog.js";
import { h, show } from "../core/dom.js";

const CODES = {
  traccar_qr: ["Traccar Client", "Scan it from the app's settings, then start tracking."],
  owntracks_qr: [
    "OwnTracks",
    "Allow external configuration in the app, then scan it with the camera. On iOS it needs HTTPS.",
  ],
  member_url: [
    "Team's view",
    "Scan it with the camera, for teammates, the task and an SOS button.",
  ],
};

const figure = (card, key) =>
  h(
    "figure",
    {},
    h("img", { src: card.pictures[key], alt: `QR code for ${CODES[key][0]}` }),
    h("figcaption", {}, h("b", {}, `${CODES[key][0]}. `), CODES[key][1]),
  );

const address = (href) => h("a.address", { href, target: "_blank" }, href);

// A camera that saw all three at once would take any of them.
export async function showCodes(name) {
  const card = await send("setup/codes", { name });
  const content = h("div");
  const choose = (chosen) => {
    const tab = ([key, [title]]) => {
      const onclick = () => choose(key);
      return h("button", { type: "button", "aria-pressed": `${key === chosen}`, onclick }, title);
    };
    const link = chosen === "member_url" && address(card.member_url);
    show(content, h("div.bar", {}, Object.entries(CODES).map(tab)), figure(card, chosen), link);
  };
  choose("traccar_qr");
  dialog(`Codes for ${name} only`, content);
}

export function showLink(title, { observer_url: link, observer_qr: src }) {
  dialog(title, [h("figure", {}, h("img", { src, alt: "QR code" })), address(link)]);
}
