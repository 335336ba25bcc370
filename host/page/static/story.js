// The events so far, and the plan as it stood at any moment.

const MOST_NARRATION = 50_000;
const STATES = {
  task_started: "active",
  task_stopped: "waiting",
  task_done: "done",
  choice_made: "done",
  task_skipped: "skipped",
};
const about = (event) => `${event.cause} ${event.subject ?? event.task}`;

export class Story {
  cursor = 0;
  #plan = [];
  #narration = [];

  add(events) {
    for (const event of events) ("task" in event ? this.#plan : this.#narration).push(event);
    this.#narration = this.#narration.slice(-MOST_NARRATION);
    this.cursor = events.at(-1)?.id ?? this.cursor;
  }

  get deviations() {
    return this.#plan.filter((event) => event.kind === "deviation");
  }

  // Newest first. Narration never crowds out the plan's events.
  latest(t, most) {
    const recent = (events) => events.filter((event) => event.t <= t).slice(-most);
    return [...recent(this.#plan), ...recent(this.#narration)].sort(
      (a, b) => b.t - a.t || b.id - a.id,
    );
  }

  // Winds the present plan back, by replaying its events.
  planAt(plan, t) {
    const events = this.#plan.filter((event) => event.t <= t);
    const start = events.findLastIndex((event) => event.kind === "plan_started");
    const [changes, standing] = [new Map(), new Map()];
    for (const event of events.slice(Math.max(start, 0))) {
      if (event.kind === "deviation") standing.set(about(event), event);
      if (event.kind === "deviation_cleared") standing.delete(about(event));
      if (STATES[event.kind]) changes.set(event.task, event);
    }
    const steps = new Map();
    for (const step of plan.steps) {
      const change = changes.get(step.name);
      const state = STATES[change?.kind] ?? "waiting";
      const held =
        { active: Math.min(t - change?.t, 0.99 * step.lasts), done: step.lasts }[state] ?? 0;
      const begun =
        state === "waiting" && step.of?.find((name) => steps.get(name).state === "active");
      const members = state === "waiting" ? [] : change.members;
      steps.set(step.name, {
        ...step,
        state: begun ? "active" : state,
        taken: begun || change?.branch,
        held,
        members,
      });
    }
    return {
      ...plan,
      started: events[start]?.t,
      steps: [...steps.values()],
      deviations: [...standing.values()],
    };
  }
}
