// The first four colours follow Okabe and Ito's, which the colour-blind can tell apart. Red is kept
// for alerts, and colour is never the only sign: a group also has a shape and a name.

export const INK = "#16212b";
export const MUTED = "#55626e";
export const ALARM = "#c01622";
export const FONT = "system-ui, sans-serif";

const COLOURS = ["#0072b2", "#dd8200", "#009e73", "#cc79a7", "#6f52c2", "#8c5a2b", "#35a7d8"];
const CORNERS = [0, 4, 3, 5, 6]; // 0 is a disc

export const ALONE = { colour: "#7b8791", corners: 0 };

export const look = (index) => ({
  colour: COLOURS[index % COLOURS.length],
  corners: CORNERS[index % CORNERS.length],
});

// Parties come first, so that each keeps its look. Beside them, a passing team is only slate.
export function teamLook(name, parties) {
  if (parties.includes(name)) return look(parties.indexOf(name));
  if (parties.length) return { colour: "#4d6272", corners: 0 };
  return look(Number(/\d+$/.exec(name)?.[0] ?? 1) - 1);
}
