// The host's HTTP API, in the shapes that the page works with.

const PATIENCE = 8000; // ms for an answer to a read
const EVENTS_A_PAGE = 5000;

export class Locked extends Error {}

async function ask(path, options = { signal: AbortSignal.timeout(PATIENCE) }) {
  const response = await fetch(`api/${path}`, options);
  if (response.status === 401) throw new Locked();
  if (response.ok) return response;
  const fault = await response.json().catch(() => ({}));
  throw new Error(fault.error ?? response.statusText);
}

const read = async (path, query = {}) =>
  (await ask(`${path}?${new URLSearchParams(query)}`)).json();

function row(field) {
  return {
    name: field("name"),
    isObject: field("is_object"),
    x: field("x"),
    y: field("y"),
    age: field("age"),
    team: field("team") == null ? null : `T${field("team") + 1}`,
    activity: field("activity"),
    behaviour: field("behaviour"),
    confidence: {
      team: field("team_confidence"),
      activity: field("activity_confidence"),
      behaviour: field("behaviour_confidence"),
    },
  };
}

export async function site() {
  const { landmarks, labels, subjects, ...rest } = await read("site");
  const marks = Object.entries(landmarks).map(([name, mark]) => ({
    ...mark,
    name,
    outline: mark.outline.map(([x, y]) => ({ x, y })),
  }));
  return {
    ...rest,
    landmarks: marks,
    activities: labels.activity ?? [],
    enrolled: subjects.length,
  };
}

export async function state() {
  const { t, span, subjects, plan } = await read("state");
  return {
    span,
    plan,
    frame: { t, rows: subjects.map((subject) => row((name) => subject[name])) },
  };
}

// Frames from `start` to `end`, at least `step` seconds apart.
export async function history(start, end, step = 0) {
  const [table, frames] = [await read("history", { start, end, step }), []];
  table.t.forEach((t, index) => {
    if (frames.at(-1)?.t !== t) frames.push({ t, rows: [] });
    frames.at(-1).rows.push(row((name) => table[name]?.[index]));
  });
  return frames;
}

export async function* events(after) {
  for (let isFull = true; isFull;) {
    const page = await read("events", { after, limit: EVENTS_A_PAGE });
    yield page;
    [after, isFull] = [page.at(-1)?.id, page.length === EVENTS_A_PAGE];
  }
}

export const startPlan = () => ask("plan/start", { method: "POST" });

export async function labelled(marks) {
  return (await ask("labelled", { method: "POST", body: JSON.stringify({ marks }) })).blob();
}
