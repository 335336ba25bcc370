// The host's HTTP API.

const PATIENCE = 20_000; // ms for an answer to a read

export class Locked extends Error {}

async function ask(path, query, options) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  const response = await fetch(`api/${path}?${new URLSearchParams(given)}`, options);
  if (response.ok) return response;
  const { error = response.statusText } = await response.json().catch(() => ({}));
  throw [401, 403].includes(response.status) ? new Locked(error) : new Error(error);
}

export async function read(path, query = {}) {
  return (await ask(path, query, { signal: AbortSignal.timeout(PATIENCE) })).json();
}

// The header shows the host that a change comes from its own page.
export async function send(path, content = {}, query = {}) {
  const body = content instanceof Blob ? content : JSON.stringify(content);
  const headers = { "x-requested-with": "teamcue" };
  return (await ask(path, query, { method: "POST", body, headers })).json();
}

export async function download(path, query, name) {
  const href = URL.createObjectURL(await (await ask(path, query)).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);

// A table of lists, as an object for each row.
export function records(table) {
  const columns = Object.entries(table);
  return columns[0][1].map((_, index) => {
    const record = {};
    for (const [name, values] of columns) record[name] = values[index];
    return record;
  });
}

// Runs a job one call at a time. Of the calls made meanwhile, only the last is kept.
export function oneAtATime(job, onFault) {
  let [wanted, isBusy] = [null, false];
  return async (...given) => {
    wanted = given;
    if (isBusy) return;
    isBusy = true;
    while (wanted) {
      const next = wanted;
      wanted = null;
      await job(...next).catch(onFault);
    }
    isBusy = false;
  };
}
