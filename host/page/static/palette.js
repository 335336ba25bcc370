// Okabe and Ito's colours, which the colour-blind can tell apart, less those too pale for sunlight.
// Colour is never the only sign: a team also has a shape and a name.

export const INK = "#14202b";
export const MUTED = "#55626e";
export const ALARM = "#b3141f";
export const FONT = "system-ui, sans-serif";

const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9"];
const CORNERS = [0, 4, 3, 5, 6]; // 0 is a disc. Five shapes by six colours make thirty looks

export const ALONE = { colour: "#77828c", corners: 0 };

export function look(team) {
  const number = Number(/\d+$/.exec(team)?.[0] ?? 1) - 1;
  return {
    colour: COLOURS.at(number % COLOURS.length),
    corners: CORNERS.at(number % CORNERS.length),
  };
}

export function marker(context, x, y, radius, corners) {
  context.beginPath();
  if (!corners) context.arc(x, y, radius, 0, 2 * Math.PI);
  const reach = radius * (1 + 1 / corners);
  for (let corner = 0; corner < corners; corner++) {
    const angle = (2 * Math.PI * (corner + 0.5)) / corners;
    context.lineTo(x + reach * Math.sin(angle), y + reach * Math.cos(angle));
  }
  context.closePath();
}

// The teams of two or more in a frame, by name.
export function teamsOf(rows) {
  const teams = new Map();
  for (const row of rows) {
    if (row.team) (teams.get(row.team) ?? teams.set(row.team, []).get(row.team)).push(row);
  }
  return new Map([...teams].filter(([, members]) => members.length > 1));
}
