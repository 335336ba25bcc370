// Users' text reaches the page only as text nodes and canvas strings, never as markup.

export const $ = (selector) => document.querySelector(selector);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

const shown = new WeakMap();

// Rebuilds a list only when its data changed, so that focus and taps survive an update.
export function fill(parent, items, build) {
  const key = JSON.stringify(items);
  if (shown.get(parent) === key) return false;
  shown.set(parent, key);
  parent.replaceChildren(...items.flatMap(build));
  return true;
}

// A cleared drawing context in CSS pixels, as sharp as the screen allows.
export function pen(canvas) {
  const scale = Math.min(devicePixelRatio, 2);
  canvas.width = canvas.clientWidth * scale;
  canvas.height = canvas.clientHeight * scale;
  const context = canvas.getContext("2d");
  context.scale(scale, scale);
  context.lineJoin = context.lineCap = "round";
  context.textBaseline = "middle";
  return context;
}
