// Forms that edit plan.toml. They start from what the file says, and keep keys that they lack.

import { read, send } from "../core/api.js";
import { choice, complain, dialog, field, lines } from "../core/dialog.js";
import { button, h } from "../core/dom.js";

const NONE = ["", "—"];
const SEARCH = { covers: 0.8, width: 20 };

const withSetup =
  (open) =>
  (operation, ...more) =>
    read("setup").then((setup) => open(operation, setup, ...more), complain);

const placesOf = ({ site }) => [NONE, ...site.places.map((place) => place.name)];

// A name on each line, or a list with commas if all are on one.
export function namesIn(text) {
  const names = text.split(text.includes("\n") ? "\n" : ",").map((name) => name.trim());
  return [...new Set(names.filter(Boolean))];
}

// A bare number would be seconds, which nobody who types "45" means.
function time(text, label) {
  if (/^[\d.]+$/.test(text.trim())) throw new Error(`${label}: add a unit, as in ${text} min`);
  return text.trim();
}

const asText = (value) => (typeof value === "number" ? `${value} s` : value);

async function save(operation, table, name, fields) {
  const given =
    fields && Object.entries(fields).filter(([, value]) => value !== "" && value != null);
  await send("setup/plan", { table, name, fields: given && Object.fromEntries(given) });
  await operation.refresh();
}

function removal(operation, table, name) {
  const remove = ({ target }) => {
    const parent = target.closest("dialog");
    const submit = () => save(operation, table, name, null).then(() => parent.close());
    dialog(`Remove ${name} from the plan?`, [], submit, "Remove");
  };
  return name && button(`Remove this ${table}`, remove, ".danger");
}

const pair = (kind, ...fields) => h(`div.pair${kind}`, {}, fields);

export const editParty = withSetup((operation, { plan }, name) => {
  const old = plan.party?.find((party) => party.name === name) ?? {};
  const submit = async (values) => {
    const due = time(values.due, "Due back");
    const names = namesIn(values.members);
    // The plan first, so that a refused form enrols nobody.
    await save(operation, "party", name, { ...old, ...values, members: names, due });
    await send("setup/people", { names });
  };
  const members = old.members?.map((member) => `${member}\n`).join("");
  const content = [
    field("Name", "name", old.name, { required: true, placeholder: "alpha" }),
    lines("Members, one on each line", "members", members, { required: true }),
    pair(
      "",
      choice("Base", "base", old.base, placesOf(operation)),
      field("Due back", "due", asText(old.due), { placeholder: "17:00, or 4 h" }),
    ),
    removal(operation, "party", name),
  ];
  dialog(name ? "Edit the party" : "Add a party", content, submit);
});

export const editTask = withSetup((operation, { plan }, name) => {
  const old = plan.task?.find((task) => task.name === name) ?? { ...SEARCH };
  const others = [...(plan.task ?? []), ...(plan.choice ?? [])].filter((one) => one.name !== name);
  const { activity = [], behaviour = [] } = operation.site.labels;
  const submit = ({ kind, covers, width, lasts, deadline, ...values }, form) => {
    const after = new FormData(form).getAll("after");
    const goal =
      kind === "search"
        ? { covers: covers / 100, width: Number(width), lasts: null }
        : { covers: null, width: null, lasts: time(lasts, "For") || 0 };
    const order = { deadline: time(deadline, "Deadline"), after: after.length ? after : null };
    return save(operation, "task", name, { name, ...old, ...values, ...goal, ...order });
  };
  const need = ({ name: value }) => {
    const checked = old.after?.includes(value);
    return h("label", {}, h("input", { type: "checkbox", name: "after", value, checked }), value);
  };
  const number = { type: "number", min: 0, step: "any" };
  const content = [
    field("Name", "name", old.name, { required: true, placeholder: "sweep A1" }),
    pair(
      "",
      choice("Party", "party", old.party, [NONE, ...(plan.party ?? []).map((one) => one.name)]),
      choice("Place", "at", old.at, placesOf(operation)),
    ),
    choice("Done when", "kind", old.covers ? "search" : "stay", [
      ["search", "its area or line is covered"],
      ["stay", "they have been there for a time"],
    ]),
    pair(
      ".for-search",
      field("Share, %", "covers", +(100 * (old.covers ?? SEARCH.covers)).toFixed(4), number),
      field("Sweep width, m", "width", old.width ?? SEARCH.width, number),
    ),
    pair(".for-stay", field("For", "lasts", asText(old.lasts), { placeholder: "10 min" })),
    pair(
      "",
      choice("Activity", "activity", old.activity, [["", "any"], ...activity, ...behaviour]),
      field("Deadline", "deadline", asText(old.deadline), { placeholder: "17:00, or 2 h" }),
    ),
    others.length > 0 && h("fieldset", {}, h("legend", {}, "After"), others.map(need)),
    removal(operation, "task", name),
  ];
  dialog(name ? "Edit the task" : "Add a task", content, submit);
});

export const editText = withSetup((operation, { text: was }) => {
  const submit = ({ text }) => send("setup/plan/text", { text, was });
  dialog("plan.toml", lines("The whole plan", "text", was, { rows: 20, class: "code" }), submit);
});
