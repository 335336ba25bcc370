// The plan as a graph: each step stands below those that it waits for.

import { $, element, fill } from "./dom.js";
import { cause, clock, duration, listing } from "./words.js";

const SIGNS = { waiting: "○", active: "▶", done: "✓", skipped: "–" };
// A choice's own `after` is drawn to its branches, which inherit it.
const sources = (step) => step.of ?? step.needs;

export class Graph {
  #nodes = [];

  constructor() {
    new ResizeObserver(() => this.#connect()).observe($("#steps"));
  }

  show(plan) {
    const steps = (plan?.steps ?? []).map((step) => ({
      ...step,
      causes: plan.deviations.filter((one) => one.task === step.name && !one.subject).map(cause),
      due: step.deadline !== undefined && dueText(plan.started, step.deadline),
    }));
    const layers = arrange(steps);
    const build = (node) => (node.step ? card(node.step) : element("div", { className: "gap" }));
    this.#nodes = layers.flat();
    if (
      fill($("#steps"), layers, (layer) =>
        element("div", { className: "layer" }, ...layer.map(build)),
      )
    ) {
      this.#connect();
    }
  }

  #connect() {
    const frame = $("#steps").getBoundingClientRect();
    const boxes = new Map();
    $("#steps")
      .querySelectorAll(".layer > *")
      .forEach((part, index) => {
        const { left, width, top, bottom } = part.getBoundingClientRect();
        const box = {
          x: left + width / 2 - frame.left,
          top: top - frame.top,
          bottom: bottom - frame.top,
        };
        boxes.set(this.#nodes[index].id, box);
      });
    const paths = this.#nodes.flatMap((node) =>
      node.links.map(({ from, style }) => {
        const [{ x: x1, bottom: y1 }, { x: x2, top: y2, bottom }] = [
          boxes.get(from),
          boxes.get(node.id),
        ];
        const path = document.createElementNS("http://www.w3.org/2000/svg", "path");
        path.setAttribute("d", `M${x1} ${y1}C${x1} ${y2} ${x2} ${y1} ${x2} ${y2}V${bottom}`);
        path.setAttribute("class", style);
        return path;
      }),
    );
    $("#graph svg").replaceChildren(...paths);
  }
}

// Layers of nodes. A link that skips a layer gets a gap there, so that no card hides it.
function arrange(steps) {
  const [layers, nodes] = [[], new Map()];
  let count = 0;
  const add = (depth, links, step) => {
    (layers[depth] ??= []).push({ id: count++, depth, links, step });
    return layers[depth].at(-1);
  };
  for (const step of steps) {
    const depth = Math.max(0, ...sources(step).map((name) => nodes.get(name).depth + 1));
    const links = sources(step).map((name) => {
      let node = nodes.get(name);
      const style = linkStyle(node.step, step);
      while (node.depth < depth - 1) node = add(node.depth + 1, [{ from: node.id, style }]);
      return { from: node.id, style };
    });
    nodes.set(step.name, add(depth, links, step));
  }
  // Each node goes under the middle of those that lead to it, which uncrosses most links.
  const places = new Map();
  const middle = ({ links }) =>
    links.reduce((sum, link) => sum + places.get(link.from) / links.length, 0);
  for (const layer of layers) {
    layer.sort((one, other) => middle(one) - middle(other));
    layer.forEach((node, index) => places.set(node.id, index));
  }
  return layers;
}

function linkStyle(from, to) {
  if (to.of) return to.taken === from.name ? "taken" : "branch";
  return from.state === "done" && ["active", "done"].includes(to.state) ? "taken" : "";
}

function dueText(started, deadline) {
  return started == null ? `due after ${duration(deadline)}` : `due ${clock(started + deadline)}`;
}

function card(step) {
  const isOpen = ["waiting", "active"].includes(step.state);
  const who = step.party ?? (step.members?.length ? listing(step.members, 2) : step.squad);
  const terms = step.of ? [step.taken ?? "one of these"] : [who ?? step.state];
  return element(
    "div",
    { className: `step ${step.state} ${step.of ? "choice" : "task"}` },
    element("b", {}, element("i", { title: step.state }, SIGNS[step.state]), step.name),
    element("small", {}, [...terms, isOpen && step.due].filter(Boolean).join(" · ")),
    ...step.causes.map((text) => element("mark", {}, text)),
    isOpen && step.held > 0 && element("progress", { max: step.lasts, value: step.held }),
  );
}
