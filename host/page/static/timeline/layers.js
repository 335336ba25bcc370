// What the lanes can show. A layer turns the host's bars and the story into things to draw.

import { $, h, show } from "../core/dom.js";
import { ALARM, look, teamLook } from "../core/palette.js";
import { peopleIn } from "../core/story.js";
import { dotted, spoken } from "../core/words.js";

const PRESENT = "#e1e5e9";

// The layer chosen and, while labelling, the user's own labels under it.
export function layersOf({ operation, marks }, hasChosen) {
  const { site, story, parties, squads } = operation;
  const narrated = story.executions.map(({ event }) => event.behaviour);
  const names = {
    activity: site.labels.activity ?? [],
    behaviour: narrated.length ? [...new Set(narrated)].sort() : (site.labels.behaviour ?? []),
  };
  for (const option of $("#layer").options) option.hidden = names[option.value]?.length === 0;
  if (!hasChosen)
    $("#layer").value = names.behaviour.length && !parties.length ? "behaviour" : "team";

  const chosen = $("#layer").value;
  const taken = squads.length === 2 ? 2 : 0; // the two sides' colours mean nothing else
  const colourOf = (text) =>
    (chosen === "team" ? teamLook(text, parties) : look(taken + names[chosen].indexOf(text)))
      .colour;
  const keys = names[chosen]?.map((name) => [spoken(name), colourOf(name)]) ?? [];
  if (chosen === "team") keys.push(["alone", PRESENT], ["alert", ALARM]);
  const key = ([text, background]) => h("span", {}, h("i", { style: { background } }), text);
  show($("#lane-key"), keys.map(key));

  const recognised = (bars, lanes) => [
    ...fromHost(bars?.present, () => PRESENT),
    ...(chosen === "behaviour" && narrated.length
      ? executions(story, lanes, colourOf)
      : fromHost(bars?.[chosen], colourOf)),
    ...alerts(story, lanes),
  ];
  const own = (bars, lanes) => [
    ...fromHost(bars?.given, () => "#d9cf9a").map((bar) => ({ ...bar, isOwn: true })),
    ...inLanes(marks, lanes, (mark) => mark.subjects).map(([number, mark]) => {
      const { start, end, team, activity, behaviour } = mark;
      const text = dotted(team, activity, behaviour);
      return { number, start, end, text, colour: "#ffd83d", isOwn: true };
    }),
  ];
  if (chosen === "own") return [own];
  return document.body.dataset.tab === "label" ? [recognised, own] : [recognised];
}

const fromHost = (bars = [], colourOf) =>
  bars.map(([number, start, end, text]) => ({ number, start, end, text, colour: colourOf(text) }));

// Pairs of a lane's number and an item that names its subject.
function inLanes(items, lanes, namesOf) {
  const numbers = new Map(lanes.map((lane) => [lane.name, lane.number]));
  return items.flatMap((item) =>
    namesOf(item).flatMap((name) => (numbers.has(name) ? [[numbers.get(name), item]] : [])),
  );
}

// What was begun and given up is faint, and lies under what was completed.
function executions(story, lanes, colourOf) {
  return inLanes(story.executions, lanes, ({ event }) => event.names)
    .map(([number, { event, start, end, outcome }]) => {
      const [isFaint, colour] = [outcome !== "completed", colourOf(event.behaviour)];
      return { number, start, end, colour, isFaint, text: isFaint ? "" : spoken(event.behaviour) };
    })
    .sort((one, other) => other.isFaint - one.isFaint);
}

function alerts(story, lanes) {
  const told = story.alerts.filter(({ event }) => !story.overturned.has(event.id));
  return inLanes(told, lanes, ({ event }) => peopleIn(event)).map(([number, { start, end }]) => ({
    number,
    start,
    end,
    colour: ALARM,
    isUnderline: true,
  }));
}
