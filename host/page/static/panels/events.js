// The whole story, earlier and later than the moment shown, to filter and to step through.

import { $, button, h, show } from "../core/dom.js";
import { count, plain } from "../core/words.js";

const AROUND = 60; // events listed on each side of the moment, at first
const TOPICS = { alerts: "Alerts", plan: "Plan", behaviours: "Behaviours", teams: "Team changes" };

export class Events {
  #topics = null; // until the user chooses
  #reach = AROUND;
  #filtered = { key: null, of: null, events: [] };
  #stepped = null;
  #marked = null;

  constructor(operation) {
    this.operation = operation;
    $("#event-filter").oninput = () => operation.changed();
    $("#previous").onclick = () => this.#step(-1);
    $("#next").onclick = () => this.#step(1);
  }

  // Changes of team are routine, and show unasked only in a recording that has nothing else.
  get topics() {
    const { story, site } = this.operation;
    const isAll = !site.live && story.topics.size === 1 && story.topics.has("teams");
    return this.#topics ?? new Set(Object.keys(TOPICS).filter((one) => isAll || one !== "teams"));
  }

  show() {
    const { story, isLive } = this.operation;
    const [events, topics] = [this.#events(), this.topics];
    const offered = (topic) => topic !== "behaviours" || story.topics.has(topic);
    show(
      $("#topics"),
      Object.keys(TOPICS)
        .filter(offered)
        .map((topic) => this.#toggle(topic)),
    );

    const index = this.#index(events);
    const [first, last] = [Math.max(index - this.#reach, 0), index + this.#reach];
    const dropped = `The first ${count(story.dropped, "change")} of team are only in the API.`;
    show(
      $("#event-list"),
      this.#more(events.length - last, "later"),
      events
        .slice(first, last)
        .map((event, place) => this.#item(event, first + place - index))
        .reverse(),
      this.#more(first, "earlier"),
      topics.has("teams") && story.dropped > 0 && h("li.hint", {}, dropped),
      !events.length && h("li.hint", {}, "There are no such events."),
    );
    const marked = isLive ? null : (events[index] ?? events[0]);
    if (marked && marked !== this.#marked) {
      ($("#event-list .current") ?? $("#event-list > :last-child")).scrollIntoView({
        block: "nearest",
      });
    }
    this.#marked = marked;
  }

  #toggle(topic) {
    const { topics } = this;
    const onclick = () => {
      if (!topics.delete(topic)) topics.add(topic);
      this.#topics = topics;
      this.show();
    };
    return h("button", { onclick, "aria-pressed": `${topics.has(topic)}` }, TOPICS[topic]);
  }

  #more(number, word) {
    const onclick = () => {
      this.#reach += 4 * AROUND;
      this.show();
    };
    return number > 0 && h("li", {}, button(`${count(number, `${word} event`)}…`, onclick));
  }

  // `ahead` counts events from the moment shown.
  #item(event, ahead) {
    const { story, clock, t } = this.operation;
    const place = ahead > 0 ? ".later" : ahead === 0 ? ".current" : "";
    const struck = story.overturned.has(event.id) ? ".struck" : "";
    const time = h("time", {}, clock.near(event.t, t ?? event.t, clock.hasTenths ? 0.1 : 1));
    const body = h(
      "button.body",
      { onclick: () => this.#go(event) },
      time,
      h("span", {}, event.text),
    );
    return h(`li.event.${event.kind}${place}${struck}`, {}, body);
  }

  #events() {
    const [{ story }, topics, text] = [
      this.operation,
      this.topics,
      plain($("#event-filter").value),
    ];
    const key = [...topics, text].join();
    if (this.#filtered.key !== key || this.#filtered.of !== story.events) {
      const says = (event) =>
        plain([event.text, event.cause, ...event.names].join()).includes(text);
      const events = story.events.filter((one) => topics.has(one.topic) && (!text || says(one)));
      this.#filtered = { key, of: story.events, events };
    }
    return this.#filtered.events;
  }

  // Of the latest event up to the moment shown, or of the one stepped to, if several share a time.
  #index(events) {
    const { cursor, isLive } = this.operation;
    const stepped = this.#stepped?.cursor === cursor ? events.indexOf(this.#stepped.event) : -1;
    return stepped >= 0 ? stepped : events.findLastIndex((event) => isLive || event.t <= cursor);
  }

  #step(by) {
    const [events, { cursor }] = [this.#events(), this.operation];
    const index = this.#index(events);
    const isPastIt = this.#stepped?.cursor !== cursor && events[index]?.t < cursor;
    const event = events[by < 0 && isPastIt ? index : index + by];
    if (event) this.#go(event);
  }

  #go(event) {
    const { operation } = this;
    operation.seek(event.t);
    operation.picked = new Set(event.names);
    this.#stepped = { event, cursor: operation.cursor };
  }
}
