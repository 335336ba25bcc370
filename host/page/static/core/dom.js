// Users' text reaches the page only as text nodes and canvas strings, never as markup.

export const $ = (selector) => document.querySelector(selector);

const present = (children) => children.flat(Infinity).filter(Boolean);

// An element from "tag.class.class", its attributes, and children, of which falsy ones are left out.
export function h(kind, { onclick, style, ...attributes } = {}, ...children) {
  const [tag, ...classes] = kind.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  if (onclick) node.onclick = onclick;
  for (const [name, value] of Object.entries(style ?? {})) node.style.setProperty(name, value);
  for (const [name, value] of Object.entries(attributes)) {
    if (value != null && value !== false) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...present(children));
  return node;
}

export const button = (text, onclick, kind = "") =>
  h(`button${kind}`, { type: "button", onclick }, text);

// Makes a parent's children like these. Nodes are changed in place, so a tap or the focus on one
// outlasts an update.
export function show(parent, ...children) {
  patch(parent, h("div", {}, children));
}

function patch(old, fresh) {
  const wanted = [...fresh.childNodes];
  while (old.childNodes.length > wanted.length) old.lastChild.remove();
  wanted.forEach((node, index) => {
    const there = old.childNodes[index];
    if (!there) old.append(node);
    else if (there.nodeName !== node.nodeName) there.replaceWith(node);
    else if (node.nodeType === Node.TEXT_NODE) there.data !== node.data && (there.data = node.data);
    else {
      copyAttributes(there, node);
      patch(there, node);
    }
  });
}

function copyAttributes(old, fresh) {
  old.onclick = fresh.onclick;
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) === value) continue;
    if (name === "style") old.style.cssText = value;
    else old.setAttribute(name, value);
  }
}

// A cleared drawing context in CSS pixels, as sharp as the screen allows.
export function pen(canvas) {
  const scale = Math.min(devicePixelRatio, 2);
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((n) =>
    Math.round(n * scale),
  );
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = canvas.getContext("2d");
  context.setTransform(scale, 0, 0, scale, 0, 0);
  context.clearRect(0, 0, width, height);
  context.lineJoin = context.lineCap = "round";
  context.textBaseline = "middle";
  return context;
}

// A choice that this browser keeps, such as the kind of coordinates.
export const preference = (name) => ({
  get: (otherwise) => localStorage.getItem(`teamcue-${name}`) ?? otherwise,
  set: (value) => localStorage.setItem(`teamcue-${name}`, value),
});
