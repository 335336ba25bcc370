// Numbers and names, as people read them.

export function duration(seconds) {
  const minutes = Math.round(seconds / 60);
  if (seconds < 100) return `${Math.max(Math.round(seconds), 0)} s`;
  if (minutes < 100) return `${minutes} min`;
  if (minutes >= 48 * 60) return `${Math.round(minutes / 1440)} days`;
  return `${Math.floor(minutes / 60)} h${minutes % 60 ? ` ${minutes % 60} min` : ""}`;
}

// Cut short, so that a task is never shown at its goal before it gets there.
export const percent = (share) => `${Math.floor(100 * share + 1e-6)}%`;

export const count = (number, one, many = `${one}s`) =>
  `${number.toLocaleString("en")} ${number === 1 ? one : many}`;

export function listing(names, most = 4) {
  const more = names.length - most;
  return more > 0 ? `${names.slice(0, most).join(", ")} and ${more} more` : names.join(", ");
}

export const dotted = (...parts) => parts.filter(Boolean).join(" · ");

export const spoken = (word) => (word === "sos" ? "SOS" : word.replaceAll("_", " "));

export const byName = new Intl.Collator("en", { numeric: true }).compare;

export const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().trim();

export function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    (groups.get(key) ?? groups.set(key, []).get(key)).push(item);
  }
  return groups;
}
