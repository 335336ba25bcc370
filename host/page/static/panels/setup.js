// Setting an operation up: its map, its people and their phones, and the link for onlookers.

import { read, send } from "../core/api.js";
import { complain, dialog, lines, toast } from "../core/dialog.js";
import { $, button, h, show } from "../core/dom.js";
import { count, listing } from "../core/words.js";
import { Drawing } from "../map/drawing.js";
import { showCodes, showLink } from "./codes.js";
import { editParty, editTask, namesIn } from "./forms.js";

const MOST_LISTED = 300;
const bar = (...content) => h("div.bar", {}, content);

export class Setup {
  #asked = null;
  #links = null;

  constructor(operation, overview) {
    Object.assign(this, { operation, overview });
    $("#map-file").onchange = async ({ target }) => {
      for (const file of target.files) await this.#import(file).catch(complain);
      target.value = "";
    };
  }

  show() {
    const [{ operation }, links] = [this, this.#links];
    this.#asked ??= read("setup").then(
      (found) => (this.#links = found),
      () => (this.#asked = null),
    );
    const step = (title, ...content) => h("section.step", {}, h("h2", {}, title), content);
    const share = () => showLink("A link to look, and change nothing", links);
    const next = h("p.hint", {}, "Then start the plan, under Plan.");
    show(
      $("#setup"),
      step("1. Map", this.#places()),
      step("2. Parties and people", this.#parties()),
      step(
        "3. Phones",
        this.#phones(),
        links?.advice.map((text) => h("p.advice", {}, text)),
      ),
      step(
        "4. Tasks",
        bar(
          button("Add a task", () => editTask(operation)),
          next,
        ),
      ),
      step("Onlookers", bar(links && button("Show their link", share))),
    );
  }

  #places() {
    const { overview, operation } = this;
    const draw = (kind, text) => button(text, () => new Drawing(overview, kind));
    const chip = ({ name }) => {
      const submit = () => send("setup/place", { name });
      const onclick = () => dialog(`Remove ${name} from the map?`, [], submit, "Remove");
      const remove = h("button", { onclick, "aria-label": `Remove ${name}` }, "×");
      return h(
        "span.chip",
        {},
        button(name, () => overview.goToPlace(name)),
        remove,
      );
    };
    const hasGround = overview.view.onEarth || operation.rows.some((row) => row.at);
    return [
      bar(
        button("Import a map", () => $("#map-file").click()),
        hasGround && draw("area", "Draw an area"),
        overview.view.onEarth && draw("line", "A line"),
        hasGround && draw("point", "A point"),
      ),
      !operation.site.places.length &&
        h(
          "p.hint",
          {},
          "From CalTopo (GeoJSON), GPX or KML. Drawing needs terrain or a first fix.",
        ),
      h("div.chips", {}, operation.site.places.slice(0, MOST_LISTED).map(chip)),
    ];
  }

  #parties() {
    const { operation } = this;
    const enrol = ({ names }) => send("setup/people", { names: namesIn(names) });
    const names = () => lines("Names, one on each line", "names", "", { required: true });
    const party = ([name, members]) =>
      h(
        "li.line",
        {},
        h("span", {}, h("b", {}, name), " ", h("small", {}, listing(members, 6))),
        button("Edit", () => editParty(operation, name)),
      );
    return [
      bar(
        button("Add a party", () => editParty(operation)),
        button("Add people in no party", () => dialog("Add people", names(), enrol, "Add")),
      ),
      h("ul.rows", {}, Object.entries(operation.now.plan?.parties ?? {}).map(party)),
    ];
  }

  // Those with no fix yet come first, and the others have a tick.
  #phones() {
    const people = this.operation.rows;
    if (!people.length) return h("p.hint", {}, "Each person's QR codes appear here.");
    const chip = ({ name, at }) =>
      h(
        `span.chip${at ? ".heard" : ""}`,
        {},
        button(name, () => showCodes(name).catch(complain)),
      );
    const ordered = people.toSorted((one, other) => Boolean(one.at) - Boolean(other.at));
    const print = h("a.button", { href: "api/setup/sheet", target: "_blank" }, "Print all");
    return [
      bar(h("span.hint", {}, "Tap a name for its codes. A tick shows that a fix has come."), print),
      h("div.chips", {}, ordered.slice(0, MOST_LISTED).map(chip)),
    ];
  }

  async #import(file) {
    const names = await send("setup/map", file, { name: file.name });
    toast(`${file.name}: ${count(names.length, "place")} added.`);
    this.overview.view.isFollowing = true;
    await this.operation.refresh();
  }
}
