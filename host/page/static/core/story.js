// The events so far, and what the timeline draws from them.

import { read } from "./api.js";

const PAGE = 5000;
const LINGER = 0.5; // seconds for which a completed behaviour stays on the map
const MOST_ROUTINE = 100_000; // changes of team, of which the oldest are let go

const TOPICS = {
  deviation: "alerts",
  deviation_cleared: "alerts",
  acknowledged: "alerts",
  outage: "alerts",
  overturned: "alerts",
  team: "teams",
  alone: "teams",
  started: "behaviours",
  completed: "behaviours",
  abandoned: "behaviours",
};

// A late task is no reason to ring its whole crew in red.
export const peopleIn = (alert) => (alert.subject || alert.urgency > 1 ? alert.members : []);

// From one event to the one that ends it. Late data may move either.
class Span {
  constructor(event, closing = null) {
    Object.assign(this, { event, closing });
  }

  get start() {
    return this.event.t;
  }

  get end() {
    return this.closing?.t ?? Infinity;
  }

  get outcome() {
    return this.closing?.kind;
  }
}

export class Story {
  events = []; // in the order of time
  alerts = []; // each from being raised to being lifted
  executions = []; // of behaviours, likewise
  topics = new Set();
  overturned = new Set(); // ids
  dropped = 0;
  cursor = 0;
  #open = new Map();
  #byId = new Map();

  // Fetches a page of events, and says whether there are more.
  async advance() {
    const page = await read("events", { after: this.cursor, limit: PAGE });
    for (const event of page) this.#add(event);
    this.cursor = page.at(-1)?.id ?? this.cursor;
    const all = [...this.events, ...page].sort((a, b) => a.t - b.t || a.id - b.id);
    let excess = all.filter((event) => event.topic === "teams").length - MOST_ROUTINE;
    this.events = all.filter((event) => event.topic !== "teams" || excess-- <= 0);
    this.dropped += all.length - this.events.length;
    return page.length === PAGE;
  }

  // By subject: the behaviour under way, or just completed.
  behavioursAt(t) {
    const current = this.executions.filter(
      ({ start, end, outcome }) => start <= t && t <= end + (outcome === "completed" ? LINGER : 0),
    );
    return new Map(current.map(({ event }) => [event.subject, event.behaviour]));
  }

  #add(event) {
    const { kind } = event;
    event.topic = TOPICS[kind] ?? "plan";
    event.names = event.members ?? (event.subject ? [event.subject] : []);
    this.topics.add(event.topic);
    if (event.topic !== "teams") this.#byId.set(event.id, event);
    for (const id of event.overturned ?? []) this.overturned.add(id);
    for (const { id, t } of event.moved ?? []) Object.assign(this.#byId.get(id) ?? {}, { t });

    const key = event.key ?? JSON.stringify([event.subject, event.behaviour, event.object]);
    const open = this.#open.get(key);
    if (kind === "deviation" || kind === "started") {
      if (open) open.closing = event;
      this.#open.set(key, new Span(event));
      (kind === "started" ? this.executions : this.alerts).push(this.#open.get(key));
    } else if (open && ["deviation_cleared", "completed", "abandoned"].includes(kind)) {
      open.closing = event;
      this.#open.delete(key);
    } else if (kind === "completed") {
      this.executions.push(new Span(event, event));
    }
  }
}
