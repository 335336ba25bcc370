// Every standing alert, in one list that is always in sight.

import { send } from "../core/api.js";
import { signed } from "../core/dialog.js";
import { $, button, h, show } from "../core/dom.js";
import { count } from "../core/words.js";
import { alertCard } from "./cards.js";

const AT_FIRST = 100;

export class Alerts {
  #shown = AT_FIRST;

  constructor(operation, overview) {
    Object.assign(this, { operation, overview });
    $("#alerts-count").onclick = () => $("#alerts").classList.toggle("open");
  }

  show() {
    const { alerts, site, now, t, isLive, clock, mayChange } = this.operation;
    const present = site.live ? (now.span?.[1] ?? Date.now() / 1000) : t;
    const open = alerts.filter((alert) => !alert.acknowledged);
    const when = site.live && !isLive ? " now" : "";
    const seen = alerts.length - open.length;
    $("#alerts").dataset.level = open.length ? "open" : alerts.length ? "seen" : "none";
    const summary = `${count(alerts.length, "alert")}${when}${seen ? `, ${seen} acknowledged` : ""}`;
    show($("#alerts-count"), alerts.length ? summary : `No alerts${when}`);
    const card = (alert) =>
      alertCard(alert, clock, present, () => this.#find(alert), mayChange && this.#control(alert));
    const ordered = [...open, ...alerts.filter((alert) => alert.acknowledged)];
    const more = () => {
      this.#shown += AT_FIRST;
      this.show();
    };
    show(
      $("#alerts ul"),
      ordered.slice(0, this.#shown).map(card),
      alerts.length > this.#shown && h("li", {}, button("Show more", more)),
    );
  }

  #find({ members, party, task }) {
    const { operation } = this;
    const { plan } = operation.status;
    const names = members?.length ? members : (plan?.parties[party] ?? []);
    $("#alerts").classList.remove("open");
    if (names.length) operation.pick(names);
    else this.overview.goToPlace(plan?.steps.find((step) => step.name === task)?.at);
  }

  #control(alert) {
    if (alert.acknowledged && !alert.clearable) return null;
    const [action, verb] = alert.acknowledged ? ["clear", "Clear"] : ["acknowledge", "Acknowledge"];
    const submit = (values) => send("alert", { action, alert: alert.key, ...values });
    return button(verb, () => signed(`${verb} the alert`, h("p", {}, alert.text), submit, verb));
  }
}
