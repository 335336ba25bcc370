// One field that finds a person, a party, a place, a position or a time.

import { read } from "../core/api.js";
import { complain } from "../core/dialog.js";
import { $, h, show } from "../core/dom.js";
import { dotted, plain } from "../core/words.js";

const MOST = 8;
const POSITION = /^(\d\d? ?[c-x] ?([a-z]{2} ?\d| \d{6})|-?\d+\.\d+°? ?[ns]?[,; ]+-?\d)/i;

export class Search {
  #found = [];
  #index = 0;

  constructor(operation, overview) {
    Object.assign(this, { operation, overview, input: $("#search") });
    this.input.oninput = this.input.onfocus = () => this.#list(this.#find(this.input.value));
    this.input.onblur = () => this.#list([]);
    $("#found").onmousedown = (event) => event.preventDefault(); // so that the field keeps focus
    this.input.onkeydown = (event) => {
      const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (event.key === "Enter") this.#choose(this.#found[this.#index]);
      if (event.key === "Escape") this.input.blur();
      if (!move || !this.#found.length) return;
      event.preventDefault();
      this.#list(this.#found, (this.#index + move + this.#found.length) % this.#found.length);
    };
  }

  #find(typed) {
    const text = plain(typed);
    if (!text || !this.operation.now) return [];
    const rank = ({ name }) => (plain(name) === text) + plain(name).startsWith(text);
    const named = this.#named().filter(({ name }) => plain(name).includes(text));
    named.sort((one, other) => rank(other) - rank(one));
    const found = [this.#time(typed), this.#position(typed), ...named].filter(Boolean);
    return found.length ? found.slice(0, MOST) : [{ name: "Nothing has that name", go: () => {} }];
  }

  #named() {
    const { operation, overview } = this;
    const parties = Object.entries(operation.status.plan?.parties ?? {});
    const entry = (name, kind, go) => ({ name, kind, go });
    return [
      ...parties.map(([name, members]) => entry(name, "party", () => operation.pick(members))),
      ...operation.rows.map(({ name, party, at }) =>
        entry(name, dotted(party ?? "person", !at && "no fix"), () => operation.pick([name])),
      ),
      ...operation.site.places.map(({ name, kind }) =>
        entry(name, kind, () => overview.goToPlace(name)),
      ),
    ];
  }

  #time(text) {
    const { clock, cursor, now } = this.operation;
    const t = now.span && clock.read(text, cursor, now.span);
    if (t == null) return null;
    const kind = t >= now.span[0] - 60 && t <= now.span[1] ? "time" : "outside the record";
    return { name: dotted(clock.date(t), clock.time(t)), kind, go: () => this.operation.seek(t) };
  }

  #position(text) {
    const { overview } = this;
    const go = () => read("page/locate", { text }).then((at) => overview.pin(at, text), complain);
    return (
      overview.view.onEarth && POSITION.test(text.trim()) && { name: text, kind: "position", go }
    );
  }

  #list(found, index = 0) {
    [this.#found, this.#index] = [found, index];
    const option = (one, place) => {
      const attributes = { role: "option", "aria-selected": `${place === index}` };
      const content = [h("span", {}, one.name), h("small", {}, one.kind)];
      return h("li.line", { ...attributes, onclick: () => this.#choose(one) }, content);
    };
    show($("#found"), found.map(option));
  }

  #choose(one) {
    if (!one) return;
    this.input.value = "";
    this.input.blur();
    one.go();
  }
}
