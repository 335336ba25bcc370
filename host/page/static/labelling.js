// The user's own labels: marks on subjects and stretches of time, exported as a recording.

import { labelled } from "./api.js";
import { $, element, fill } from "./dom.js";
import { clock, listing } from "./words.js";

export class Labelling {
  stretch = null;

  // `viewer` has the names picked and the time on show, and can show itself again.
  constructor(site, viewer) {
    this.viewer = viewer;
    this.key = `teamcue marks ${site.title}`;
    this.marks = JSON.parse(localStorage.getItem(this.key) ?? "[]");
    $("#from").onclick = () =>
      this.select(viewer.t, Math.max(this.stretch?.[1] ?? viewer.t, viewer.t));
    $("#to").onclick = () =>
      this.select(Math.min(this.stretch?.[0] ?? viewer.t, viewer.t), viewer.t);
    $("#unpick").onclick = () => viewer.pick();
    $("#export").onclick = () => this.#export().catch((error) => this.#refuse(error.message));
    $("#mark").onsubmit = (event) => {
      event.preventDefault();
      this.#add(...["team", "activity"].map((name) => event.target.elements[name].value.trim()));
    };
  }

  select(one, other) {
    this.stretch = [Math.min(one, other), Math.max(one, other)];
    this.viewer.show();
  }

  show() {
    const [from, to] = this.stretch?.map(clock) ?? ["here", "here"];
    $("#picked").value = listing([...this.viewer.picked], 8) || "Nobody is picked";
    $("#from").textContent = `From ${from}`;
    $("#to").textContent = `To ${to}`;
    fill($("#activities"), this.viewer.site.activities, (value) => element("option", { value }));
    $("#export").disabled = !this.marks.length;
    fill($("#marks"), this.marks, ({ subjects, start, end, team, activity }, index) =>
      element(
        "li",
        {},
        element("b", {}, [team, activity].filter(Boolean).join(" · ")),
        element("small", {}, `${listing(subjects)} · ${clock(start)} to ${clock(end)}`),
        element(
          "button",
          { onclick: () => this.#keep(this.marks.filter((_, n) => n !== index)) },
          "Remove",
        ),
      ),
    );
  }

  #add(team, activity) {
    const [subjects, [start, end]] = [[...this.viewer.picked], this.stretch ?? []];
    if (!subjects.length) return this.#refuse("Pick at least one subject.");
    if (!(start < end)) return this.#refuse("Drag along the timeline, or set From and To.");
    if (!team && !activity) return this.#refuse("Give a team, an activity or both.");
    this.viewer.picked.clear();
    this.#keep([...this.marks, { subjects, start, end, team, activity }]);
  }

  #keep(marks) {
    this.marks = marks;
    localStorage.setItem(this.key, JSON.stringify(marks));
    this.#refuse("");
    this.viewer.show();
  }

  #refuse(reason) {
    $("#label-fault").textContent = reason;
  }

  async #export() {
    const href = URL.createObjectURL(await labelled(this.marks));
    element("a", { href, download: "labelled.csv" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
}
