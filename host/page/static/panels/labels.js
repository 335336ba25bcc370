// Setting labels to train on. The host keeps them, so every tab sees the same.

import { download, read, send } from "../core/api.js";
import { complain } from "../core/dialog.js";
import { $, button, h, show } from "../core/dom.js";
import { dotted, listing } from "../core/words.js";

const COLUMNS = ["team", "activity", "behaviour"];

export class Labels {
  #revision = "";
  #editing = null;
  #undo = []; // changes that take back this tab's own, newest last
  #isBusy = false;

  constructor(operation, timeline) {
    Object.assign(this, { operation, timeline, form: $("#mark") });
    timeline.onSelect = (stretch) => document.body.dataset.tab === "label" && this.#select(stretch);
    const end = (side) => () => {
      const { cursor } = operation;
      this.#select(
        (timeline.selection ?? [cursor, cursor]).with(side, cursor).sort((a, b) => a - b),
      );
    };
    [$("#from").onclick, $("#to").onclick] = [end(0), end(1)];
    $("#unpick").onclick = () => this.#edit(null);
    $("#undo").onclick = () => this.#change(this.#undo.at(-1), true);
    $("#export").onclick = () => download("labelled", {}, "labelled.csv").catch(complain);
    this.form.onsubmit = (event) => {
      event.preventDefault();
      this.#save();
    };
  }

  // The timeline draws the labels, whichever panel is open.
  keepUp() {
    const { marks: revision } = this.operation.now;
    if (revision && revision !== this.#revision) this.#read().catch(complain);
    this.#revision = revision;
  }

  show() {
    const { picked, clock, site } = this.operation;
    const { selection, marks } = this.timeline;
    show($("#picked"), picked.size ? listing([...picked]) : "Nobody is picked");
    show($("#from"), `From ${selection ? clock.time(selection[0]) : "here"}`);
    show($("#to"), `To ${selection ? clock.time(selection[1]) : "here"}`);
    show($("#save-mark"), this.#editing ? "Save label" : "Add label");
    $("#undo").disabled = !this.#undo.length;
    const model = /^[\w./-]+$/.test(site.model) ? site.model : "MODEL";
    show($("#train"), `teamcue train labelled.csv --from ${model} --out mine.json`);
    for (const column of COLUMNS) {
      const known = [...(site.labels[column] ?? []), ...marks.map((mark) => mark[column])];
      const names = [...new Set(known)].filter(Boolean);
      show(
        $(`#${column}-names`),
        names.map((value) => h("option", { value })),
      );
    }
    show(
      $("#marks"),
      marks.toReversed().map((mark) => this.#item(mark)),
    );
  }

  #item(mark) {
    const { clock } = this.operation;
    const when = `${clock.time(mark.start)} to ${clock.time(mark.end)}`;
    // The second click of a double one would fall on the next label, which has moved up.
    const remove = ({ detail }) => detail < 2 && this.#change({ id: mark.id });
    const what = h("b", {}, dotted(...COLUMNS.map((column) => mark[column])));
    return h(
      `li.line${mark.id === this.#editing ? ".picked" : ""}`,
      {},
      h("span", {}, what, h("small", {}, ` ${dotted(listing(mark.subjects), when)}`)),
      button("Edit", () => this.#edit(mark)),
      button("Remove", remove),
    );
  }

  #select(stretch) {
    this.timeline.selection = stretch;
    this.operation.changed();
  }

  #edit(mark) {
    this.#editing = mark?.id ?? null;
    this.operation.pick(mark?.subjects ?? []);
    if (!mark) return;
    for (const column of COLUMNS) this.form[column].value = mark[column];
    this.#select([mark.start, mark.end]);
    this.operation.seek(mark.start);
  }

  async #save() {
    const [subjects, { selection }] = [[...this.operation.picked], this.timeline];
    if (!subjects.length || !selection) {
      return this.#say(subjects.length ? "Choose a stretch of time." : "Pick someone first.");
    }
    const [start, end] = selection;
    const mark = { subjects, start, end, ...Object.fromEntries(new FormData(this.form)) };
    if (await this.#change({ id: this.#editing, mark })) this.#edit(null);
  }

  async #change({ id, mark }, isUndo = false) {
    if (this.#isBusy) return false;
    this.#isBusy = true;
    try {
      const before = this.timeline.marks.find((one) => one.id === id);
      const changed = await send("marks", { id, mark });
      if (isUndo) this.#undo.pop();
      else this.#undo.push({ id: changed.id, mark: before });
      await this.#read();
      this.#say("");
      return true;
    } catch (error) {
      this.#say(error.message.replace("mark: ", ""));
      return false;
    } finally {
      this.#isBusy = false;
    }
  }

  #say(text) {
    $("#label-fault").textContent = text;
  }

  async #read() {
    this.timeline.marks = await read("marks");
    this.operation.changed();
  }
}
