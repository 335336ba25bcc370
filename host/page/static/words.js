const CALENDAR = 1e9; // times past this are Unix seconds; others count from a recording's own zero
const pad = (number) => String(Math.floor(number)).padStart(2, "0");

export function clock(t) {
  if (t > CALENDAR) return new Date(t * 1000).toLocaleTimeString([], { hourCycle: "h23" });
  const seconds = Math.abs(t);
  const hours = seconds >= 3600 ? `${Math.floor(seconds / 3600)}:` : "";
  return `${t < 0 ? "−" : ""}${hours}${pad((seconds / 60) % 60)}:${pad(seconds % 60)}`;
}

export function duration(seconds) {
  if (seconds < 120) return `${Math.round(seconds)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

export const percent = (share) => `${Math.round(share * 100)}%`;
export const count = (number, noun) =>
  `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
export const cause = (deviation) => deviation.cause.replace("_", " ");

export function listing(names, most = 4) {
  const more = names.length - most;
  return names.slice(0, most).join(", ") + (more > 0 ? ` +${more}` : "");
}
