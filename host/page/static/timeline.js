// A lane for each subject: a bar's colour is its team, and its hatching is its activity.

import { $, element, fill, pen } from "./dom.js";
import { ALONE, FONT, INK, look, teamsOf } from "./palette.js";
import { cause, clock } from "./words.js";

const MOST_LANES = 120;
const HATCHES = [
  "M0 3h1.5M4 7h1.5",
  "",
  "M-1 9l10-10M-1 1l2-2M7 9l2-2",
  "M4 0v8",
  "M0 4h8",
  "M0 0l8 8",
];

export class Timeline {
  #frames = [];
  #names = [];
  #span = [0, 1];
  #lanes = [];

  // `onDrag` is told the times at which a drag began and has got to.
  constructor(site, onPick, onDrag) {
    Object.assign(this, { site, onPick, canvas: $("#bars canvas") });
    let anchor = null;
    const timeOf = ({ offsetX }) => {
      const share = Math.min(Math.max(offsetX / this.canvas.clientWidth, 0), 1);
      return this.#span[0] + share * (this.#span[1] - this.#span[0]);
    };
    this.canvas.onpointerdown = (event) => {
      this.canvas.setPointerCapture(event.pointerId);
      anchor = timeOf(event);
    };
    this.canvas.onpointermove = (event) => anchor !== null && onDrag(anchor, timeOf(event));
    this.canvas.onpointerup = (event) => anchor !== null && onDrag(anchor, timeOf(event));
    this.canvas.onlostpointercapture = () => (anchor = null);
    new ResizeObserver(() => this.#draw()).observe(this.canvas);
  }

  load(frames, span) {
    this.#frames = frames;
    this.#span = span;
    // Those who were often teammates get neighbouring lanes.
    const company = new Map();
    for (const row of frames.flatMap((frame) => frame.rows).filter((row) => !row.isObject)) {
      const teams = company.get(row.name) ?? company.set(row.name, new Map()).get(row.name);
      teams.set(row.team, (teams.get(row.team) ?? 0) + 1);
    }
    const usual = (teams) =>
      [...teams].reduce((best, next) => (next[1] > best[1] ? next : best))[0];
    const keys = [...company].map(([name, teams]) => [`${usual(teams)} ${name}`, name]);
    const { compare } = new Intl.Collator([], { numeric: true });
    this.#names = keys.sort((one, other) => compare(one[0], other[0])).map(([, name]) => name);
    this.#lanes = [];
  }

  show(t, picked, stretch, deviations) {
    const crowded = this.#names.length > MOST_LANES;
    const lanes = [...new Set([...(crowded ? picked : []), ...this.#names])].slice(0, MOST_LANES);
    fill(
      $("#names"),
      lanes.map((name) => [name, picked.has(name)]),
      ([name, isPicked]) =>
        element("button", { ariaPressed: isPicked, onclick: () => this.onPick(name) }, name),
    );
    if (String(lanes) !== String(this.#lanes)) {
      this.#lanes = lanes;
      this.#draw();
    }
    $("#cursor").style.left = this.#place(t);
    $("#stretch").hidden = !stretch;
    if (stretch)
      $("#stretch").style.inset =
        `0 calc(100% - ${this.#place(stretch[1])}) 0 ${this.#place(stretch[0])}`;
    this.#showAxis(deviations);
  }

  #share(t) {
    const [first, last] = this.#span;
    return Math.min(Math.max((t - first) / (last - first || 1), 0), 1);
  }

  #place(t) {
    return `${100 * this.#share(t)}%`;
  }

  #showAxis(deviations) {
    const [first, last] = this.#span;
    const room = Math.max(this.canvas.clientWidth / 90, 1);
    const steps = [1, 5, 15, 30, 60, 120, 300, 900, 1800, 3600, 10800, 21600];
    const step = steps.find((step) => (last - first) / step < room) ?? (last - first) / room;
    const marks = deviations
      .slice(-100)
      .map((event) => ["alarm", this.#place(event.t), "▼", cause(event)]);
    for (let t = Math.ceil(first / step) * step; t < last - step / 2; t += step) {
      marks.push(["time", this.#place(t), clock(t), ""]);
    }
    fill($("#axis"), marks, ([className, left, text, title]) => {
      const node = element("span", { className, title }, text);
      node.style.left = left;
      return node;
    });
  }

  #draw() {
    const { canvas } = this;
    const [context, width] = [pen(canvas), canvas.clientWidth];
    const height = canvas.clientHeight / this.#lanes.length;
    const hatches = HATCHES.map((strokes) => hatch(context, strokes));
    context.font = `500 11px ${FONT}`;
    for (const { lane, team, activity, from, to } of this.#bars()) {
      const [left, right] = [from, to].map((t) => this.#share(t) * width);
      const box = [left, lane * height + 1, right - left, height - 2];
      context.fillStyle = `${(team ? look(team) : ALONE).colour}${team ? "88" : "44"}`;
      context.fillRect(...box);
      const kind = this.site.activities.indexOf(activity);
      context.fillStyle = hatches[kind < 0 ? 1 : kind % hatches.length];
      context.fillRect(...box);
      const texts = [[team, activity], [activity ?? team]].map((words) =>
        words.filter(Boolean).join(" "),
      );
      const text = texts.find((text) => context.measureText(text).width + 6 < right - left);
      context.fillStyle = INK;
      if (text) context.fillText(text, left + 4, (lane + 0.5) * height + 0.5);
    }
  }

  #bars() {
    const [bars, open] = [[], new Map()];
    const lanes = new Map(this.#lanes.map((name, lane) => [name, lane]));
    for (const { t, until, rows } of this.#frames) {
      const teams = teamsOf(rows);
      for (const row of rows.filter((row) => lanes.has(row.name))) {
        const [team, activity] = [teams.has(row.team) ? row.team : null, row.activity];
        const bar = open.get(row.name);
        if (bar?.to >= t && bar.team === team && bar.activity === activity) {
          bar.to = until;
        } else {
          bars.push({ lane: lanes.get(row.name), team, activity, from: t, to: until });
          open.set(row.name, bars.at(-1));
        }
      }
    }
    return bars;
  }
}

function hatch(context, strokes) {
  const tile = element("canvas", { width: 8, height: 8 });
  Object.assign(tile.getContext("2d"), { strokeStyle: "#ffffff90", lineWidth: 1.5 }).stroke(
    new Path2D(strokes),
  );
  return context.createPattern(tile, "repeat");
}
