// The plan as a graph: each step stands below those that it waits for.

import { $, element, fill } from "./dom.js";
import { cause, clock, duration, listing } from "./words.js";

const SIGNS = { waiting: "○", active: "▶", done: "✓", skipped: "–" };
const sources = (step) => [...step.after, ...(step.of ?? [])];

export class Graph {
  #steps = [];

  constructor() {
    new ResizeObserver(() => this.#connect()).observe($("#steps"));
  }

  show(plan) {
    const [depths, layers] = [new Map(), []];
    this.#steps = plan?.steps ?? [];
    for (const step of this.#steps) {
      const depth = Math.max(0, ...sources(step).map((name) => (depths.get(name) ?? 0) + 1));
      const causes = plan.deviations.filter((d) => d.task === step.name && !d.subject).map(cause);
      const due = step.deadline !== undefined && dueText(plan.started, step.deadline);
      depths.set(step.name, depth);
      (layers[depth] ??= []).push({ ...step, causes, due });
    }
    fill($("#steps"), layers, (layer) => element("div", { className: "layer" }, ...layer.map(card)));
    this.#connect();
  }

  #connect() {
    const frame = $("#graph").getBoundingClientRect();
    const cards = [...$("#steps").querySelectorAll(".step")];
    const boxes = new Map(cards.map((node) => [node.dataset.name, node.getBoundingClientRect()]));
    const states = new Map(this.#steps.map((step) => [step.name, step.state]));
    const edges = this.#steps.flatMap((step) =>
      sources(step).map((name) => {
        const [from, to] = [boxes.get(name), boxes.get(step.name)];
        const [x1, x2] = [from, to].map((box) => box.left + box.width / 2 - frame.left);
        const [y1, y2] = [from.bottom - frame.top, to.top - frame.top];
        const isBranch = step.of?.includes(name);
        const walked = states.get(name) === "done" && ["active", "done"].includes(step.state);
        const path = document.createElementNS("http://www.w3.org/2000/svg", "path");
        path.setAttribute("d", `M${x1} ${y1}C${x1} ${y2} ${x2} ${y1} ${x2} ${y2}`);
        path.classList.toggle("branch", Boolean(isBranch));
        path.classList.toggle("taken", isBranch ? step.taken === name : walked);
        return path;
      }),
    );
    $("#graph svg").replaceChildren(...edges);
  }
}

function dueText(started, deadline) {
  return started == null ? `due after ${duration(deadline)}` : `due ${clock(started + deadline)}`;
}

function card(step) {
  const isOpen = ["waiting", "active"].includes(step.state);
  const who = step.members?.length ? listing(step.members) : (step.party ?? step.squad);
  const terms = step.of ? [step.taken ? `by ${step.taken}` : "either way"] : [who ?? step.state];
  const node = element(
    "div",
    { className: `step ${step.state} ${step.of ? "choice" : "task"}` },
    element("b", {}, element("i", { title: step.state }, SIGNS[step.state]), step.name),
    element("small", {}, [...terms, isOpen && step.due].filter(Boolean).join(" · ")),
    ...step.causes.map((text) => element("mark", {}, text)),
    isOpen && step.held > 0 && element("progress", { max: step.lasts, value: step.held }),
  );
  node.dataset.name = step.name;
  return node;
}
