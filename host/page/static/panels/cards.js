// The alert, the task and the person, as both the coordinator and a team see them.

import { h } from "../core/dom.js";
import { dotted, duration, listing, percent, spoken } from "../core/words.js";
import { OLD_FIX } from "../map/markers.js";

const LOW_BATTERY = 20; // percent
const STATES = {
  active: "In progress",
  ready: "Ready",
  waiting: "Waiting",
  done: "Done",
  skipped: "Not needed",
  cancelled: "Cancelled",
};

export const isOpen = (step) => ["waiting", "active"].includes(step.state);

// `step.waits_for` names what must be done first.
export const stateOf = (step, started) =>
  step.state === "waiting" && started != null && !step.waits_for.length ? "ready" : step.state;

export const causes = (alerts) => alerts.map(({ cause }) => h("mark", {}, spoken(cause)));

function signature(verb, { who, t, note }, clock, now) {
  return h("small", {}, `${verb} by ${who} at ${clock.near(t, now)}${note ? `: ${note}` : ""}`);
}

export function alertCard(alert, clock, now, onclick, ...controls) {
  const kind = alert.acknowledged ? "seen" : `urgency-${alert.urgency}`;
  const since = h("small", {}, ` since\u00a0${clock.near(alert.t, now)}`);
  const body = [
    h("span", {}, causes([alert]), " ", h("b", {}, alert.text), since),
    alert.acknowledged && signature("Acknowledged", alert.acknowledged, clock, now),
  ];
  return h(`li.alert.${kind}`, {}, h("button.body", { onclick }, body), controls);
}

export function taskCard(step, { started, clock, now, alerts, onclick }, ...controls) {
  const state = stateOf(step, started);
  const who = step.party ?? (step.members?.length ? listing(step.members, 2) : step.squad);
  const deadline =
    Number.isFinite(step.deadline) && `due ${duration(step.deadline)} after the start`;
  const due = isOpen(step) && (step.due != null ? `due ${clock.due(step.due, now)}` : deadline);
  const branches = step.of && (step.taken ? `by ${step.taken}` : `one of ${step.of.join(", ")}`);
  const verb = step.state === "cancelled" ? "Cancelled" : "Closed";
  const body = [
    h("span.line", {}, h("b", {}, step.name), causes(alerts), h("span.state", {}, STATES[state])),
    h("small", {}, dotted(who, step.activity, step.at && `at ${step.at}`, branches, due)),
    isOpen(step) && step.waits_for[0] && h("small", {}, `waits for ${listing(step.waits_for)}`),
    progress(step),
    step.closed && signature(verb, step.closed, clock, now),
  ];
  return h(`li.task.${state}`, {}, h("button.body", { onclick }, body), controls);
}

function progress(step) {
  const bar = (value, max, text) => [h("progress", { value, max }), h("small", {}, text)];
  if (step.covered > 0) {
    const goal = `${percent(step.covered)} covered, of ${percent(step.covers)} needed`;
    return bar(step.covered, 1, dotted(goal, step.pod != null && `POD ${percent(step.pod)}`));
  }
  const isUnderWay = step.lasts && step.held > 0 && isOpen(step);
  return (
    isUnderWay && bar(step.held, step.lasts, `${duration(step.held)} of ${duration(step.lasts)}`)
  );
}

// `delay` is how old the picture itself is.
export function personRow(row, { delay, isPicked, onclick }, ...more) {
  const { at, age, accuracy } = row;
  const battery = row.device?.battery;
  const note = (text, isBad) => h(`span.note${isBad ? ".bad" : ""}`, {}, text);
  const isOld = !at || !row.present || age + delay >= OLD_FIX;
  const doing = row.present && spoken(row.doing ?? row.behaviour ?? row.activity ?? "");
  const who = [
    h("i.dot", { style: { background: row.look.colour } }),
    h("b", {}, row.name),
    row.alerts.length ? causes(row.alerts) : h("small", {}, doing),
    note(at ? `${duration(age + delay)} ago` : row.absence, isOld),
  ];
  const where = [
    h("span", {}, row.position, accuracy != null && ` ±${accuracy} m`),
    battery != null && note(`battery ${Math.round(battery)}%`, battery <= LOW_BATTERY),
  ];
  const body = h(
    "button.body",
    { onclick },
    h("span.line", {}, who),
    h("small.line.where", {}, where),
  );
  return h(`li.person${isPicked ? ".picked" : ""}`, {}, body, more);
}
