// Who is where: parties and people, the worst first.

import { $, button, h, show } from "../core/dom.js";
import { count, dotted, duration, grouped, listing, percent } from "../core/words.js";
import { OLD_FIX } from "../map/markers.js";
import { causes, isOpen, personRow } from "./cards.js";

const AT_FIRST = 40; // rows
const FEW = 16; // people, past which a party lists only those of concern until it is picked

export class Board {
  #shown = AT_FIRST;
  #picked = "";

  constructor(operation) {
    this.operation = operation;
    $("#grid").value = operation.grid;
    $("#grid").onchange = ({ target }) => operation.setGrid(target.value);
  }

  show() {
    const { rows, teams, site, picked, status } = this.operation;
    const people = rows.filter((row) => !row.is_object);
    const present = people.filter((row) => row.present).length;
    const some = present < people.length ? `${present.toLocaleString("en")} of ` : "";
    const nouns = site.live || status.plan ? ["person", "people"] : ["subject"];
    const reporting = `${some}${count(people.length, ...nouns)} reporting`;
    $("#counts").textContent = dotted(reporting, teams.size && count(teams.size, "team"));
    $("#grid").hidden = !site.origin;

    const listed = rows.filter((row) => row.at || row.party || site.live || picked.has(row.name));
    const groups = [...grouped(listed, groupOf).values()];
    for (const members of groups) members.sort((one, other) => concern(other) - concern(one));
    const alerted = new Set(status.alerts.map((alert) => alert.party).filter(Boolean));
    const worst = ([row]) => Math.max(concern(row), alerted.has(row.party) ? 10 : -1);
    groups.sort((one, other) => worst(other) - worst(one));
    let [room, isCut] = [this.#shown, false];
    const sections = groups.map((members) => {
      const hasPicked = members.some((row) => picked.has(row.name));
      const isFolded = listed.length > FEW && members[0].party && !hasPicked;
      const wanted = isFolded ? members.filter((row) => concern(row) > 0) : members;
      const shown = wanted.filter((row, index) => index < room || picked.has(row.name));
      const hasRoom = room > 0 || hasPicked;
      isCut ||= !hasRoom || shown.length < wanted.length;
      room -= shown.length + 1;
      return hasRoom && this.#section(members, shown, isFolded);
    });
    const more = () => {
      this.#shown += 5 * AT_FIRST;
      this.show();
    };
    show(
      $("#people"),
      sections,
      isCut && button("Show more", more),
      !rows.length && h("p.hint", {}, "Nobody is enrolled yet."),
    );
    if (this.#picked !== [...picked].join())
      $("#people .picked")?.scrollIntoView({ block: "nearest" });
    this.#picked = [...picked].join();
  }

  #section(members, shown, isFolded) {
    const { operation } = this;
    const [{ party, squad, is_object: isObject, look }] = members;
    const others = operation.parties.length ? "In no party" : "Everyone";
    const name = isObject ? "Objects" : party || squad || others;
    const own = operation.status.alerts.filter((alert) => party && alert.party === party);
    const kinds = [...new Map(own.map((alert) => [alert.cause, alert])).values()];
    const isPicked = members.every((row) => operation.picked.has(row.name));
    const title = [h("b", {}, name), h("small", {}, `${members.length}`), causes(kinds)];
    const heading = h(
      "button.body",
      { onclick: () => operation.pick(isPicked ? [] : members.map((row) => row.name)) },
      h("span.line", {}, title, isFolded && this.#whereabouts(members)),
      party && h("small", {}, this.#work(party)),
    );
    const style = party || (squad && operation.squads[1]) ? { "--colour": look.colour } : {};
    return h(
      "section.group",
      { style },
      heading,
      h(
        "ul",
        {},
        shown.map((row) => this.#row(row)),
      ),
    );
  }

  // The latest fix of those members who need no row of their own.
  #whereabouts(members) {
    const { isLive, delay } = this.operation;
    const [latest] = members.filter((row) => !concern(row)).sort((a, b) => a.age - b.age);
    const text = latest && dotted(latest.position, duration(latest.age + (isLive ? delay : 0)));
    return h("span.note", {}, text);
  }

  #work(party) {
    const { status, clock, t } = this.operation;
    const tasks = status.plan.steps.filter((step) => step.party === party);
    const task = tasks.find((step) => step.state === "active") ?? tasks.find(isOpen);
    const { base, due, out } = status.plan.returns?.[party] ?? {};
    return dotted(
      task && `${task.state === "active" ? "" : "next: "}${task.name}`,
      !task && tasks.length && "no task left",
      task?.covered > 0 && `${percent(task.covered)} covered`,
      task?.due != null && `by ${clock.near(task.due, t)}`,
      out?.length === 0 ? `all at ${base}` : due != null && `due at ${base} ${clock.due(due, t)}`,
    );
  }

  #row(row) {
    const { operation } = this;
    const { picked, isLive, site } = operation;
    const isOnly = picked.size === 1 && picked.has(row.name);
    const onclick = () => operation.pick(isOnly ? [] : [row.name]);
    const absence = isLive
      ? "never heard from"
      : site.live || row.party
        ? "no fix yet"
        : "not in sight";
    const options = {
      delay: isLive ? operation.delay : 0,
      isPicked: picked.has(row.name),
      onclick,
    };
    return personRow({ ...row, absence }, options, isOnly && row.at && this.#details(row));
  }

  #details(row) {
    const { teams, clock, t } = this.operation;
    const sure = (column) =>
      row[`${column}_confidence`] && `${percent(row[`${column}_confidence`])} sure`;
    const mates = teams.get(row.team)?.filter((mate) => mate.name !== row.name);
    const team = mates ? `${row.team}, with ${listing(mates.map((mate) => mate.name))}` : "alone";
    const facts = {
      Team: row.team && dotted(team, sure("team")),
      Activity: dotted(row.activity, sure("activity")),
      Behaviour: dotted(row.behaviour, sure("behaviour")),
      "Last fix": dotted(clock.near(t - row.age, t, 1), row.present && `${row.speed} m/s`),
      "Last heard": row.device && `${duration(row.device.heard_age)} ago`,
    };
    const fact = ([term, text]) => text && [h("dt", {}, term), h("dd", {}, text)];
    return h("dl", {}, Object.entries(facts).map(fact));
  }
}

const groupOf = (row) =>
  row.is_object ? "object" : row.party ? `party ${row.party}` : `squad ${row.squad}`;

// Ages count only once they are old, so that rows do not change places at every fix.
function concern(row) {
  const urgency = Math.max(0, ...row.alerts.map((alert) => alert.urgency));
  if (urgency) return 10 + urgency;
  if (row.is_object) return -1;
  return !row.at ? 3 : !row.present ? 2 : Number(row.age > 3 * OLD_FIX);
}
