// The page of a whole operation: it keeps itself fresh, and has each part show the same moment.

import { Alarm } from "./core/alarm.js";
import { download } from "./core/api.js";
import { showConnection } from "./core/connection.js";
import { complain } from "./core/dialog.js";
import { $ } from "./core/dom.js";
import { Operation } from "./core/operation.js";
import { dotted } from "./core/words.js";
import { Overview } from "./map/overview.js";
import { Alerts } from "./panels/alerts.js";
import { Board } from "./panels/board.js";
import { Events } from "./panels/events.js";
import { Labels } from "./panels/labels.js";
import { Plan } from "./panels/plan.js";
import { Search } from "./panels/search.js";
import { Setup } from "./panels/setup.js";
import { Timeline } from "./timeline/timeline.js";
import { Transport } from "./timeline/transport.js";

const POLL = 700; // ms, and more on a large site, to spare its host

const operation = new Operation();
const alarm = new Alarm();
const overview = new Overview(operation);
const timeline = new Timeline(operation);
const always = [
  overview,
  timeline,
  new Transport(operation, timeline),
  new Alerts(operation, overview),
];
const panels = {
  board: new Board(operation),
  plan: new Plan(operation, overview),
  events: new Events(operation),
  setup: new Setup(operation, overview),
  label: new Labels(operation, timeline),
};
new Search(operation, overview);

function openTab(name) {
  document.body.dataset.tab = name;
  for (const tab of document.querySelectorAll("nav button")) {
    tab.setAttribute("aria-pressed", tab.value === name);
  }
  for (const panel of document.querySelectorAll("#panels > *")) panel.hidden = panel.id !== name;
  operation.changed();
}

function showHeader() {
  const { site, now, clock, t, isLive, fault } = operation;
  if (!now) return showConnection("Connecting", null, fault);
  showConnection(isLive ? "Live" : site.live ? "Past" : "Debrief", operation.delay, fault);
  $("#title").textContent = site.title;
  $("#role").hidden = site.role === "coordinator";
  $("#clock").textContent = t === null ? "" : clock.time(t);
  $("#date").textContent = t === null ? "" : dotted(clock.date(t), clock.zone(t));
  $("nav [value=setup]").hidden = !operation.mayChange;
  $("nav [value=label]").hidden = site.role !== "coordinator";
  $("#sound").hidden = !site.live;
  $("#lines").hidden = !site.origin;
}

// The alarm does not wait for a frame to be drawn, since a hidden tab draws none.
async function poll() {
  const isFirst = !operation.now;
  await operation.refresh().catch(operation.fail);
  if (operation.now) {
    const { site, rows, now } = operation;
    const isNew = !now.plan?.started && !rows.some((row) => row.at);
    if (isFirst && isNew && operation.mayChange) openTab("setup");
    if (isFirst && !site.live && rows.some((row) => row.is_object)) openTab("events");
    alarm.update(site.live ? now.alerts : [], site.title);
    panels.label.keepUp();
  }
  setTimeout(poll, (operation.site?.live === false ? 3 * POLL : POLL) + operation.rows.length / 5);
}

operation.addEventListener("change", () => {
  showHeader();
  for (const part of always) part.show();
  panels[document.body.dataset.tab]?.show();
});
operation.addEventListener("seek", () => timeline.showCursor());
operation.addEventListener("pick", () => {
  if (!["label", "timeline"].includes(document.body.dataset.tab)) openTab("board");
});
for (const tab of document.querySelectorAll("nav button")) tab.onclick = () => openTab(tab.value);
for (const one of document.querySelectorAll("#lines button")) {
  const { value: format } = one;
  one.onclick = () =>
    download("lines", { format }, `${operation.site.title}.${format}`).catch(complain);
}
// Ages go on rising while the host is silent, or a request hangs.
setInterval(() => (operation.isLive && operation.now ? operation.changed() : showHeader()), 1000);
openTab("board");
poll();
