// Text on the map. Where captions would overlap, the one of lower rank is drawn.

import { FONT, INK } from "./palette.js";

const CELL = 8; // pixels
const MOST = 150;

// A caption with a `chip` colour is boxed. One with `beside` may stand on either side of its point.
export function drawCaptions(context, camera, captions) {
  const taken = new Set();
  const inView = ({ x, y }) => x > 0 && y > 0 && x < camera.width && y < camera.height;
  const ranked = captions.filter(inView).sort((one, other) => one.rank - other.rank);
  context.textAlign = "center";
  for (const caption of ranked.slice(0, MOST)) {
    const { text, x, y, beside, chip, colour = INK, style = "500 12px" } = caption;
    context.font = `${style} ${FONT}`;
    const half = context.measureText(text).width / 2 + (chip ? 8 : 0);
    const middles = beside
      ? [x + beside + half, x - beside - half]
      : [Math.min(Math.max(x, half + 2), camera.width - half - 2)];
    const middle = middles.find((middle) => claim(taken, middle, y, half, chip ? 10 : 4));
    if (middle === undefined) continue;
    if (chip) {
      context.beginPath();
      context.roundRect(middle - half, y - 11, 2 * half, 22, 11);
      Object.assign(context, { fillStyle: "#fff", strokeStyle: chip, lineWidth: 2 });
      context.fill();
      context.stroke();
    } else {
      Object.assign(context, { strokeStyle: "#fff", lineWidth: 3 });
      context.strokeText(text, middle, y);
    }
    context.fillStyle = colour;
    context.fillText(text, middle, y + 0.5);
  }
}

function claim(taken, x, y, halfWidth, halfHeight) {
  const cells = [];
  for (let column = Math.floor((x - halfWidth) / CELL); column * CELL < x + halfWidth; column++) {
    for (let row = Math.floor((y - halfHeight) / CELL); row * CELL < y + halfHeight; row++) {
      if (taken.has(row * 4096 + column)) return false;
      cells.push(row * 4096 + column);
    }
  }
  for (const cell of cells) taken.add(cell);
  return true;
}
