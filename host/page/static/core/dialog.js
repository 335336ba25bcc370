// Forms that open over the page, and short messages.

import { $, button, h, preference } from "./dom.js";

const TOAST = 6000; // ms
const signature = preference("who");

// Without `submit` it only shows. A fault from `submit` is shown, and what was typed is kept.
export function dialog(title, content, submit, verb = "Save") {
  const fault = h("p.fault", { role: "alert" });
  const confirm = submit && h("button.primary", {}, verb);
  const back = button(submit ? "Back" : "Close", () => box.close());
  const form = h("form", {}, h("h2", {}, title), content, fault, h("footer", {}, back, confirm));
  const box = h("dialog", {}, form);
  box.onclose = () => box.remove();
  form.onsubmit = async (event) => {
    event.preventDefault();
    confirm.disabled = true;
    try {
      await submit(Object.fromEntries(new FormData(form)), form);
      box.close();
    } catch (error) {
      fault.textContent = explain(error);
    }
    confirm.disabled = false;
  };
  document.body.append(box);
  box.showModal();
  return box;
}

export const field = (label, name, value, attributes = {}) =>
  h("label", {}, label, h("input", { name, value, autocomplete: "off", ...attributes }));

export const lines = (label, name, text, attributes = {}) =>
  h("label", {}, label, h("textarea", { name, rows: 5, spellcheck: "false", ...attributes }, text));

// Options are values, or pairs of a value and its text.
export function choice(label, name, value, options) {
  const option = (one) => {
    const [key, text] = Array.isArray(one) ? one : [one, one];
    return h("option", { value: key, selected: key === (value ?? "") }, text);
  };
  return h("label", {}, label, h("select", { name }, options.map(option)));
}

// For what goes into the record under someone's name.
export function signed(title, content, submit, verb) {
  const who = field("Your name", "who", signature.get(""), { required: true, maxlength: 200 });
  const note = field("Note", "note", "", { maxlength: 1000, autofocus: Boolean(signature.get()) });
  const sign = (values) => {
    signature.set(values.who);
    return submit(values);
  };
  dialog(title, [content, who, note], sign, verb);
}

export function toast(text) {
  const message = h("p", {}, text);
  $("#toasts").append(message);
  setTimeout(() => message.remove(), TOAST);
}

export const complain = (error) => toast(explain(error));

const explain = (error) =>
  error instanceof TypeError ? "The host does not answer. Try again." : error.message;
