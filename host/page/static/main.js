// Connects to the host, keeps the page fresh or says that it is not, and wires up the controls.

import * as api from "./api.js";
import { $ } from "./dom.js";
import { showLink } from "./panels.js";
import { Viewer } from "./viewer.js";
import { duration } from "./words.js";

const POLL = 500; // ms
const STALE_AFTER = 5; // seconds without news
const REPLAY_STEP = 100; // ms

let viewer = null;
let fault = null;
let news = { t: null, when: Date.now() };
let player = null;

async function poll() {
  try {
    viewer ??= open(await api.site());
    const t = await viewer.refresh();
    if (t === null || t !== news.t || !viewer.site.live) news = { t, when: Date.now() };
    if (viewer.t === null && !viewer.site.live) await viewer.seek(-Infinity);
    fault = null;
  } catch (error) {
    fault = error;
  }
  showFreshness();
  setTimeout(poll, viewer?.site.live || fault ? POLL : 6 * POLL);
}

function showFreshness() {
  const age = (Date.now() - news.when) / 1000;
  if (fault instanceof api.Locked) {
    showLink("locked", "No token", "Open the address that teamcue printed, with its token.");
  } else if (age > STALE_AFTER) {
    const why = fault ? "The host does not answer" : "The host has no new labels";
    showLink("stale", "Stale", `${why}. This picture is ${duration(age)} old. Still trying.`);
  } else if (viewer) {
    showLink(
      ...(viewer.isLive ? ["live", "Live"] : ["past", viewer.site.live ? "Replay" : "Debrief"]),
    );
  }
}

function open(site) {
  const opened = new Viewer(site, (error) => (fault = error));
  $("#title").textContent = site.title;
  $("#no-plan").textContent =
    `There is no plan. ${site.live ? "Put a plan.toml in the site's folder." : "Give one with --plan."}`;
  $("#present").hidden = !site.live;
  $("#present").onclick = () => {
    pause();
    opened.isLive = true;
  };
  $("#scrubber").oninput = ({ target }) => {
    pause();
    opened.seek(target.valueAsNumber);
  };
  $("#play").onclick = () => (player ? pause() : play());
  $("#start-plan").onclick = () => api.startPlan().catch((error) => alert(error.message));
  return opened;
}

function play() {
  if (!viewer.span) return;
  let t = viewer.isLive || viewer.t >= viewer.span[1] ? viewer.span[0] : viewer.t;
  $("#play").textContent = "Pause";
  player = setInterval(() => {
    t += ($("#speed").value * REPLAY_STEP) / 1000;
    viewer.seek(t);
    if (t < viewer.span[1]) return;
    pause();
    viewer.isLive = viewer.site.live;
  }, REPLAY_STEP);
}

function pause() {
  clearInterval(player);
  player = null;
  $("#play").textContent = "Play";
}

const tabs = document.querySelectorAll("nav button");
for (const tab of tabs) {
  tab.onclick = () => {
    document.body.dataset.tab = tab.dataset.tab;
    for (const other of tabs) other.ariaPressed = other === tab;
  };
}
setInterval(showFreshness, POLL);
poll();
