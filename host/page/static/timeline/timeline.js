// A lane for each subject, over a window of time that zooms. Only the lanes in sight are fetched.

import { oneAtATime, read } from "../core/api.js";
import { $, h, show } from "../core/dom.js";
import { byName } from "../core/words.js";
import { drawAxis, drawLanes } from "./drawing.js";
import { layersOf } from "./layers.js";

const LANE = 18; // pixels, for each layer shown
const REST = 1000; // ms between fetches as a live site grows, and more if they are slow

export class Timeline {
  window = null; // null follows the whole span
  selection = null; // the stretch being labelled
  onSelect = () => {};
  marks = [];
  #bars = null;
  #asked = { key: null, end: null, until: 0 };
  #drawn = null;
  #order = { of: null, lanes: [] };
  #hasChosen = false;
  #followed = null; // the cursor, when the window last looked
  #shownAt = null;

  constructor(operation) {
    this.operation = operation;
    const redraw = () => operation.changed();
    $("#lanes").onscroll = redraw;
    new ResizeObserver(redraw).observe($("#lanes"));
    $("#layer").onchange = () => {
      this.#hasChosen = true;
      redraw();
    };
    $("#closer").onclick = () => this.zoom(1 / 3);
    $("#wider").onclick = () => this.zoom(3);
    $("#whole").onclick = () => this.#setWindow(...operation.now.span);
    for (const canvas of [$("#axis"), $("#bars")]) this.#listen(canvas);
    operation.addEventListener("pick", () => this.#scrollTo(operation.picked));
  }

  get range() {
    const [first, last] = this.window ?? this.operation.now.span;
    return [first, Math.max(last, first + 1)];
  }

  zoom(factor, about = this.operation.cursor) {
    const [from, to] = this.range;
    const length = Math.max((to - from) * factor, 10 * this.operation.site.tick);
    const start = about - ((about - from) / (to - from)) * length;
    this.#setWindow(start, start + length);
  }

  show() {
    const { operation } = this;
    if (!operation.now.span || operation.cursor === null) return;
    this.#keepCursorInSight();
    if (!$("#lanes").clientHeight) return;

    const layers = layersOf(this, this.#hasChosen);
    const [all, height] = [this.#lanes(), LANE * layers.length];
    const first = Math.min(Math.floor($("#lanes").scrollTop / height), all.length);
    const lanes = all.slice(first, first + Math.ceil($("#lanes").clientHeight / height) + 1);
    $("#sheet").style.height = `${all.length * height}px`;
    Object.assign($("#sight").style, { top: `${first * height}px` });
    $("#sight").style.height = `${lanes.length * height}px`;
    show(
      $("#names"),
      lanes.map((lane) => this.#name(lane)),
    );
    this.#ask(lanes);
    this.#followPresent(lanes);

    const { range } = this;
    const state = [this.#bars, this.marks, operation.story.cursor, $("#layer").value, height];
    state.push(this.#asked.key, ...range, $("#bars").clientWidth, operation.parties.join());
    if (!this.#drawn?.every((part, index) => part === state[index])) {
      drawAxis($("#axis"), range, operation);
      drawLanes(
        $("#bars"),
        range,
        lanes,
        layers.map((layer) => layer(this.#bars, lanes)),
      );
      this.#drawn = state;
    }
    this.showCursor();
    this.#place($("#selection"), this.selection);
  }

  showCursor() {
    const { cursor } = this.operation;
    this.#place($("#cursor"), [cursor, cursor]);
  }

  // Subjects by party, then by squad, then by name.
  #lanes() {
    const { subjects, status, rows } = this.operation;
    const key = JSON.stringify(status.plan?.parties);
    if (this.#order.of !== subjects || this.#order.key !== key) {
      const group = (row) => (row.party ? `0${row.party}` : `1${row.squad}`);
      const lanes = rows.filter((row) => row.number !== undefined && !row.is_object);
      lanes.sort((one, other) => byName(group(one), group(other)));
      this.#order = { of: subjects, key, lanes };
      const letters = lanes.reduce((most, lane) => Math.max(most, lane.name.length), 3);
      $("#time").style.setProperty("--names", `min(${7.5 * letters + 12}px, 180px, 40vw)`);
    }
    return this.#order.lanes;
  }

  #name({ name }) {
    const { operation } = this;
    const isLabelling = document.body.dataset.tab === "label";
    const onclick = () => (isLabelling ? operation.toggle(name) : operation.pick([name]));
    return h(
      "button",
      { onclick, title: name, "aria-pressed": `${operation.picked.has(name)}` },
      name,
    );
  }

  #ask(lanes) {
    const [start, end] = this.range;
    const [pixels, subjects] = [$("#bars").clientWidth, lanes.map((lane) => lane.number).join()];
    const isGrowing = this.operation.isLive || !this.window;
    const key = [
      isGrowing ? this.window && Math.round(end - start) : [start, end],
      pixels,
      subjects,
    ];
    const isDue = this.operation.site.live && Date.now() > this.#asked.until;
    if (key.join() === this.#asked.key && !isDue) return;
    this.#asked = { key: key.join(), until: Infinity };
    this.#fetch({ start, end, pixels, subjects });
  }

  #fetch = oneAtATime(
    async (query) => {
      const [began, isFirst] = [Date.now(), !this.#bars];
      try {
        this.#bars = await read("page/timeline", query);
      } finally {
        this.#asked.until = Date.now() + REST + 6 * (Date.now() - began);
      }
      if (isFirst && this.#bars.busy) this.#openAt(this.#bars.busy);
      this.operation.changed();
    },
    (error) => this.operation.fail(error),
  );

  // One stray fix from days ago must not squeeze the operation into a corner.
  #openAt([from, to]) {
    const { operation } = this;
    if (operation.isLive) return this.#setWindow(from, operation.t + (operation.t - from) / 2);
    this.#setWindow(from, to);
    if (operation.cursor < from) operation.seek(from);
  }

  #setWindow(from, to) {
    const [first, last] = this.operation.now.span;
    const start = Math.max(Math.min(from, last - (to - from)), first);
    this.window = to - from >= last - first ? null : [start, start + to - from];
    this.operation.changed();
  }

  #keepCursorInSight() {
    const [[from, to], { cursor, isLive }] = [this.range, this.operation];
    const hasMoved = cursor !== this.#followed;
    this.#followed = cursor;
    if (!this.window || !hasMoved || (cursor >= from && cursor <= to)) return;
    const start = cursor - (to - from) * (isLive ? 1 : 0.2);
    this.#setWindow(start, start + to - from);
  }

  // Where subjects come and go, the lanes follow those who are there at the moment shown.
  #followPresent(inSight) {
    const { site, t, rows } = this.operation;
    const shown = [t, inSight.length].join();
    if (site.live || shown === this.#shownAt) return;
    this.#shownAt = shown;
    const present = new Set(rows.filter((row) => row.present).map((row) => row.name));
    if (!inSight.some((lane) => present.has(lane.name))) this.#scrollTo(present);
  }

  #scrollTo(names) {
    const index = this.#lanes().findIndex((lane) => names.has(lane.name));
    const top = (index * $("#sheet").clientHeight) / this.#lanes().length;
    const { scrollTop, clientHeight } = $("#lanes");
    const isHidden = top < scrollTop || top > scrollTop + clientHeight - LANE;
    if (index >= 0 && isHidden) $("#lanes").scrollTop = top;
  }

  #place(element, stretch) {
    const [from, to] = this.range;
    element.hidden = !stretch || stretch[1] < from || stretch[0] > to;
    if (element.hidden) return;
    const share = (t) => Math.min(Math.max((t - from) / (to - from), 0), 1);
    element.style.left = `${100 * share(stretch[0])}%`;
    element.style.right = `${100 - 100 * share(stretch[1])}%`;
  }

  #listen(canvas) {
    const timeAt = ({ clientX }) => {
      const [[from, to], { left, width }] = [this.range, canvas.getBoundingClientRect()];
      return from + Math.min(Math.max((clientX - left) / width, 0), 1) * (to - from);
    };
    let down = null;
    canvas.onpointerdown = (event) => {
      if (!this.operation.now.span) return;
      canvas.setPointerCapture(event.pointerId);
      down = { t: timeAt(event), x: event.clientX };
    };
    canvas.onpointermove = (event) => {
      if (!down || Math.abs(event.clientX - down.x) < 4) return;
      this.onSelect([down.t, timeAt(event)].sort((a, b) => a - b));
      this.operation.seek(timeAt(event));
    };
    canvas.onpointerup = (event) => {
      if (down) this.operation.seek(timeAt(event));
      down = null;
    };
    canvas.onpointercancel = () => (down = null); // a finger that scrolls the lanes
    canvas.onwheel = (event) => {
      const [from, to] = this.range;
      const shift = (event.deltaX / canvas.clientWidth) * (to - from);
      if (Math.abs(event.deltaX) > Math.abs(event.deltaY))
        this.#setWindow(from + shift, to + shift);
      else if (canvas.id === "axis" || event.ctrlKey)
        this.zoom(1.003 ** event.deltaY, timeAt(event));
      else return;
      event.preventDefault();
    };
  }
}
