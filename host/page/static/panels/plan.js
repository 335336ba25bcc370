// The plan's tasks, those in progress first, and what a coordinator can do to each.

import { send } from "../core/api.js";
import { choice, complain, signed } from "../core/dialog.js";
import { $, button, h, show } from "../core/dom.js";
import { peopleIn } from "../core/story.js";
import { count } from "../core/words.js";
import { isOpen, stateOf, taskCard } from "./cards.js";
import { editTask, editText } from "./forms.js";

const ORDER = ["active", "ready", "waiting", "done", "skipped", "cancelled"];

export class Plan {
  #opened = null;

  constructor(operation, overview) {
    Object.assign(this, { operation, overview });
  }

  show() {
    const { operation } = this;
    const { status, now, mayChange, isLive } = operation;
    const { plan } = status;
    const open = new Set(plan?.steps.filter(isOpen).map((step) => step.name));
    const steps = (plan?.steps ?? []).map((step) => ({
      ...step,
      waits_for: step.needs.filter((name) => open.has(name)),
    }));
    const rank = (step) => ORDER.indexOf(stateOf(step, plan.started));
    const mayEdit = mayChange && isLive;
    const start = () => send("plan/start").catch(complain);
    show(
      $("#plan"),
      h("p.fault", {}, now.plan_fault && `plan.toml was not taken. ${now.plan_fault}`),
      h("p", {}, this.#summary(plan)),
      h(
        "div.bar",
        {},
        mayEdit && button("Add a task", () => editTask(operation)),
        mayEdit && button("Edit as text", () => editText(operation)),
        mayEdit && plan && plan.started == null && button("Start the plan", start, ".primary"),
      ),
      h(
        "ul",
        {},
        steps.sort((a, b) => rank(a) - rank(b)).map((step) => this.#card(step, mayEdit)),
      ),
    );
  }

  #summary(plan) {
    const { site, now, clock, t, parties } = this.operation;
    if (!plan && now.plan_fault) return "";
    if (!plan) return site.live ? "There is no plan." : "There is no plan. Give one with --plan.";
    const tasks = plan.steps.filter((step) => !step.of && (isOpen(step) || step.state === "done"));
    const done = tasks.filter((step) => step.state === "done").length;
    const started = plan.started == null ? "Not started" : `Started ${clock.near(plan.started, t)}`;
    return tasks.length
      ? `${started}. ${done} of ${count(tasks.length, "task")} done.`
      : `${started}. ${count(parties.length, "party", "parties")}, and no task to do.`;
  }

  #card(step, mayEdit) {
    const { status, clock, t } = this.operation;
    const alerts = status.alerts.filter(
      (alert) => alert.task === step.name && !peopleIn(alert).length,
    );
    const onclick = () => {
      this.#opened = this.#opened === step.name ? null : step.name;
      this.overview.goToPlace(step.at);
      this.show();
    };
    const context = { started: status.plan.started, clock, now: t, alerts, onclick };
    const hasControls = mayEdit && !step.of && this.#opened === step.name;
    return taskCard(step, context, hasControls && this.#controls(step));
  }

  #controls(step) {
    const { operation } = this;
    const act = (action, text, content) =>
      button(text, () => {
        const submit = (values) => send("task", { action, task: step.name, ...values });
        signed(`${text}: ${step.name}`, content(), submit, text);
      });
    const hint = (text) => () => h("p.hint", {}, text);
    const parties = () => choice("To party", "party", step.party, operation.parties);
    return h(
      "div.bar",
      {},
      button("Edit", () => editTask(operation, step.name)),
      isOpen(step) && [
        operation.parties.length > 0 && act("reassign", "Reassign", parties),
        act("close", "Close as done", hint("It counts as done, whatever the tracks show.")),
        act("cancel", "Cancel task", hint("It will not be done, and stays in the record.")),
      ],
    );
  }
}
