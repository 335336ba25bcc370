// Text on the map. Where captions would overlap, the one of lower rank is drawn.

import { FONT, INK } from "./palette.js";

const MOST = 150;
const overlap = (a, b) =>
  Math.abs(a.x - b.x) < a.across + b.across && Math.abs(a.y - b.y) < a.up + b.up;

// A caption with a `chip` colour is boxed. One with `beside` names a marker, and may stand on
// any side of it; unless its rank is 0, it never covers another.
export function drawCaptions(context, camera, captions) {
  const inView = ({ x, y }) => x > 0 && y > 0 && x < camera.width && y < camera.height;
  const ranked = captions
    .filter(inView)
    .sort((one, other) => one.rank - other.rank)
    .slice(0, MOST);
  const markers = ranked
    .filter((one) => one.beside)
    .map(({ x, y }) => ({ x, y, across: 5, up: 4 }));
  const taken = [{ x: camera.width - 30, y: camera.height - 42, across: 24, up: 22 }]; // a button
  context.textAlign = "center";
  for (const caption of ranked) {
    context.font = `${caption.style ?? "500 12px"} ${FONT}`;
    const half = context.measureText(caption.text).width / 2;
    const clearOf = (boxes) => (box) => !boxes.some((other) => overlap(box, other));
    const free = places(caption, half, camera.width).filter(clearOf(taken));
    const mayCover = !caption.beside || caption.rank === 0;
    const box = free.find(clearOf(markers)) ?? (mayCover && free[0]);
    if (!box) continue;
    taken.push(box);
    write(context, caption, box);
  }
}

function places({ x, y, beside, chip }, half, width) {
  const [across, up] = chip ? [half + 8, 11] : [half + 1, 6];
  const inside = Math.min(Math.max(x, across), width - across);
  const spots = beside
    ? [
        [x + beside + across, y],
        [x - beside - across, y],
        [inside, y + beside + up],
        [inside, y - beside - up],
      ]
    : [[inside, y]];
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
    Object.assign(context, { strokeStyle: "#fff", lineWidth: 3 }).strokeText(text, x, y);
  }
  Object.assign(context, { fillStyle: colour }).fillText(text, x, y + 0.5);
}
