// What the page knows, and the one moment that all its parts show.

import * as api from "./api.js";
import { $ } from "./dom.js";
import { Graph } from "./graph.js";
import { Labelling } from "./labelling.js";
import { MapView } from "./map.js";
import { teamsOf } from "./palette.js";
import { showDetails, showFeed, showStanding } from "./panels.js";
import { Story } from "./story.js";
import { Timeline } from "./timeline.js";
import { TRAIL, Trails, trailStep } from "./trails.js";
import { clock, count } from "./words.js";

const TIMELINE_ROWS = 15_000; // asked for at a time, whatever the head count
const FEED_LENGTH = 150;

export class Viewer {
  picked = new Set();
  span = null;
  frame = { t: null, rows: [] };
  #plan = null;
  #story = new Story();
  #trails = new Trails();
  #graph = new Graph();
  #surveyed = { last: -Infinity, when: -Infinity };
  #wanted = null;
  #seeking = false;

  constructor(site, onFault) {
    Object.assign(this, { site, onFault, isLive: site.live });
    const pick = (name) => this.pick(name);
    this.map = new MapView(site, pick);
    this.labelling = new Labelling(site, this);
    this.timeline = new Timeline(site, pick, (from, to) => {
      if (document.body.dataset.tab === "label" && from !== to) this.labelling.select(from, to);
      this.seek(to);
    });
  }

  get t() {
    return this.frame.t;
  }

  // Fetches the present, and returns its time.
  async refresh() {
    const { span, plan, frame } = await api.state();
    // A site settles its model and origin at its first data.
    if (frame.rows.length > this.site.enrolled || !span !== !this.span)
      Object.assign(this.site, await api.site());
    for await (const events of api.events(this.#story.cursor)) this.#story.add(events);
    [this.span, this.#plan] = [span && [span[0], Math.max(span[1], frame.t)], plan];
    if (span) await this.#survey();
    if (this.isLive && span) await this.#take(frame, () => this.isLive);
    this.show();
    return frame.t;
  }

  // Goes to a moment of the past. While one is on its way, only the latest wish is kept.
  async seek(t) {
    if (!this.span) return;
    this.isLive = false;
    this.#wanted = Math.min(Math.max(t, this.span[0]), this.span[1]);
    if (this.#seeking) return;
    this.#seeking = true;
    try {
      for (let shown = null; shown !== this.#wanted && !this.isLive; this.show()) {
        shown = this.#wanted;
        const frames = await api.history(shown - this.site.tick, shown);
        await this.#take(frames.at(-1) ?? { t: shown, rows: [] }, () => !this.isLive);
      }
    } catch (error) {
      this.onFault(error);
    } finally {
      this.#seeking = false;
    }
  }

  // Picks a name, or puts it back. While labelling, picks add up and a miss (null) does nothing.
  pick(name) {
    const isLabelling = document.body.dataset.tab === "label";
    if (!this.picked.delete(name)) {
      if (!isLabelling || name === undefined) this.picked.clear();
      if (name) this.picked.add(name);
    }
    this.show();
  }

  show() {
    const { t, picked } = this;
    const plan = this.#plan && (this.isLive ? this.#plan : this.#story.planAt(this.#plan, t));
    const deviations = plan?.deviations ?? [];
    const alarmed = new Set(deviations.map((deviation) => deviation.subject));
    const rows = [...this.frame.rows, ...this.#trails.absent(deviations)];
    const reach = new Map(plan?.steps.map((step) => [step.at, step.within]));
    this.map.show({ rows, trails: this.#trails.points, picked, alarmed, reach });
    this.timeline.show(t, picked, this.labelling.stretch, this.#story.deviations);
    this.#graph.show(plan);
    this.labelling.show();
    showFeed(this.#story.latest(this.isLive ? Infinity : t, FEED_LENGTH), (t) => this.seek(t));
    showStanding(deviations);
    showDetails(rows.find((row) => row.name === [...picked].at(-1)));
    this.#showControls(plan);
  }

  #showControls(plan) {
    const { t, rows } = this.frame;
    const [min, max] = this.span ?? [0, 0];
    const subjects = rows.filter((row) => !row.isObject);
    Object.assign($("#scrubber"), { min, max, value: this.#seeking ? this.#wanted : t });
    document.body.dataset.moment = this.isLive ? "present" : "past";
    $("#clock").textContent = t === null ? "" : clock(t);
    $("#counts").textContent =
      `${count(subjects.length, "subject")} · ${count(teamsOf(rows).size, "team")}`;
    $("#start-plan").hidden = !this.isLive || !plan || plan.started !== null;
    $("#no-plan").hidden = Boolean(plan);
  }

  async #take(frame, isStillWanted) {
    let trails = this.#trails;
    if (!trails.follows(frame.t)) {
      const step = trailStep(frame.rows.length);
      trails = new Trails();
      for (const past of await api.history(frame.t - TRAIL, frame.t, step)) trails.add(past);
    }
    if (!isStillWanted()) return;
    trails.add(frame);
    [this.frame, this.#trails] = [frame, trails];
  }

  // Fetches the timeline again when it has grown by a column, but not too often.
  async #survey() {
    const [first, last] = this.span;
    const columns = Math.min(Math.max(TIMELINE_ROWS / this.site.enrolled, 5), 300);
    const step = Math.max((last - first) / columns, this.site.tick);
    const rest = 1000 + 10 * this.site.enrolled;
    if (last - this.#surveyed.last < step || performance.now() - this.#surveyed.when < rest) return;
    const frames = await api.history(first, last, step);
    const lasting = frames.map((frame, index) => {
      const next = frames[index + 1]?.t ?? Infinity;
      return { ...frame, until: next - frame.t < 2 * step ? next : frame.t + step };
    });
    this.timeline.load(lasting, this.span);
    this.#surveyed = { last, when: performance.now() };
  }
}
