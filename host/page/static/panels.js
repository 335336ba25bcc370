// The parts of the page that are plain text: the feed, the standing alarms and a subject's details.

import { $, element, fill } from "./dom.js";
import { cause, clock, count, duration, percent } from "./words.js";

const SIGNS = {
  deviation: "!",
  bad_plan: "!",
  deviation_cleared: "✓",
  task_done: "✓",
  plan_done: "✓",
  task_started: "▶",
};
const MOST_STANDING = 3;
const sentence = (event) =>
  event.text.replace(/^the /, "The ").replace(/(\d) (m|s|min)\b/g, "$1\u00a0$2");

export function showFeed(events, onSeek) {
  fill($("#events"), events, (event) =>
    element(
      "li",
      { className: event.kind },
      element(
        "button",
        { title: "Go to this moment", onclick: () => onSeek(event.t) },
        clock(event.t),
      ),
      element("i", {}, SIGNS[event.kind] ?? "·"),
      element("span", {}, sentence(event)),
    ),
  );
}

export function showStanding(deviations) {
  const lines = deviations
    .slice(-MOST_STANDING)
    .reverse()
    .map((one) => [cause(one), sentence(one)]);
  const more = deviations.length - lines.length;
  if (more) lines[0][0] += ` +${more}`;
  fill($("#standing"), lines, ([tag, text]) => element("li", {}, element("mark", {}, tag), text));
  document.title = deviations.length ? `(${count(deviations.length, "alert")}) teamcue` : "teamcue";
}

export function showDetails(row) {
  $("#details").hidden = !row;
  if (!row) return;
  const labels = ["team", "activity", "behaviour"].filter((column) => row[column]);
  const lines = [
    [row.isObject ? "object" : "subject", row.name],
    ...labels.map((column) => [column, `${row[column]} ${percent(row.confidence[column])}`]),
    ["last fix", `${duration(row.age)} ago`],
  ];
  fill($("#details"), lines, ([term, text]) => [element("dt", {}, term), element("dd", {}, text)]);
}

// `state` is live, past, stale or locked. With a `notice`, something is wrong.
export function showLink(state, text, notice = "") {
  document.body.dataset.link = state;
  $("#link").textContent = text;
  $("#notice").textContent = notice;
  $("#notice").hidden = !notice;
}
