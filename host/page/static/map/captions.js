// Text on the map. Where captions would overlap, the one of lower rank is drawn.

import { FONT, INK } from "../core/palette.js";

const MOST = 200;
const overlap = (a, b) =>
  Math.abs(a.x - b.x) < a.across + b.across && Math.abs(a.y - b.y) < a.up + b.up;

// A caption with a `chip` colour is boxed. One with `beside` names a marker, and may stand on
// any side of it; from rank 2 on, it never covers another marker. Others take one of their `levels`.
export function drawCaptions(context, size, captions) {
  const ranked = captions
    .filter(({ x, y }) => x > 0 && y > 0 && x < size.x && y < size.y)
    .sort((one, other) => one.rank - other.rank)
    .slice(0, MOST);
  const markers = ranked
    .filter((one) => one.beside)
    .map(({ x, y }) => ({ x, y, across: 6, up: 6 }));
  const taken = [{ x: size.x - 27, y: size.y - 67, across: 20, up: 54 }]; // the zoom buttons
  context.textAlign = "center";
  for (const caption of ranked.filter((one) => one.text)) {
    context.font = `${caption.style ?? "500 12px"} ${FONT}`;
    const half = context.measureText(caption.text).width / 2;
    const clearOf = (boxes) => (box) => !boxes.some((other) => overlap(box, other));
    const free = sides(caption, half, size.x).filter(clearOf(taken));
    const box = free.find(clearOf(markers)) ?? (caption.rank < 2 && free[0]);
    if (!box) continue;
    taken.push(box);
    write(context, caption, box);
  }
}

function sides({ x, y, beside, levels, chip }, half, width) {
  const [across, up] = chip ? [half + 7, 10] : [half + 1, 7];
  const inside = Math.min(Math.max(x, across), width - across);
  const level = [1, -1].map((side) => [x + side * (beside + across), y]);
  const upright = [-1, 1].map((side) => [inside, y + side * (beside + up)]);
  const spots = levels
    ? levels.map((height) => [inside, height])
    : chip
      ? [upright[0], ...level]
      : [...level, ...upright];
  return spots
    .filter(([x]) => x >= across && x <= width - across)
    .map(([x, y]) => ({ x, y, across, up }));
}

function write(context, { text, chip, colour = INK }, { x, y, across, up }) {
  if (chip) {
    context.beginPath();
    context.roundRect(x - across, y - up, 2 * across, 2 * up, up);
    Object.assign(context, { fillStyle: "#fff", strokeStyle: chip, lineWidth: 2 });
    context.fill();
    context.stroke();
  } else {
    Object.assign(context, { strokeStyle: "#fff", lineWidth: 3.5 }).strokeText(text, x, y);
  }
  Object.assign(context, { fillStyle: colour }).fillText(text, x, y + 0.5);
}
