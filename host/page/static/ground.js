// What lies under the subjects: a basemap if the site names one, else a grid, and the landmarks.

import { FONT, INK } from "./palette.js";

const EQUATOR = 40075016.7; // metres
const MOST_TILES = 200;
const LAND = "#5d6b3c";

export class Basemap {
  #tiles = new Map();

  constructor(template, [lat, lon], onLoad) {
    const radians = (lat * Math.PI) / 180;
    Object.assign(this, { template, onLoad });
    // Over a site, Web Mercator is the site's own plane, scaled: the world is a square this wide.
    this.world = EQUATOR * Math.cos(radians);
    this.west = -((lon + 180) / 360) * this.world;
    this.north = (0.5 - Math.asinh(Math.tan(radians)) / (2 * Math.PI)) * this.world;
  }

  draw(context, camera) {
    const z = Math.min(Math.max(Math.round(Math.log2((camera.scale * this.world) / 256)), 0), 19);
    const side = this.world / 2 ** z;
    const [first, last] = [camera.toGround(0, 0), camera.toGround(camera.width, camera.height)];
    const pixels = side * camera.scale + 0.5;
    for (let x = Math.floor((first.x - this.west) / side); this.west + x * side < last.x; x++) {
      for (let y = Math.floor((this.north - first.y) / side); this.north - y * side > last.y; y++) {
        const tile = y >= 0 && y < 2 ** z && this.#tile(z, x & (2 ** z - 1), y);
        const corner = camera.toScreen({ x: this.west + x * side, y: this.north - y * side });
        if (tile.naturalWidth) context.drawImage(tile, ...corner, pixels, pixels);
      }
    }
  }

  #tile(z, x, y) {
    const src = this.template.replace("{z}", z).replace("{x}", x).replace("{y}", y);
    const tile = this.#tiles.get(src) ?? Object.assign(new Image(), { src, onload: this.onLoad });
    this.#tiles.delete(src); // so that the map's order is that of last use
    this.#tiles.set(src, tile);
    if (this.#tiles.size > MOST_TILES) this.#tiles.delete(this.#tiles.keys().next().value);
    return tile;
  }
}

// A round number of metres that is at least 70 pixels long.
function roundLength(camera) {
  const power = 10 ** Math.floor(Math.log10(70 / camera.scale));
  return power * [1, 2, 5, 10].find((factor) => factor * power * camera.scale >= 70);
}

export function drawGrid(context, camera) {
  const [left, top] = camera.toScreen({ x: 0, y: 0 });
  const side = roundLength(camera) * camera.scale;
  context.fillStyle = "#e3e5dc";
  for (let x = left % side; x < camera.width; x += side) context.fillRect(x, 0, 1, camera.height);
  for (let y = top % side; y < camera.height; y += side) context.fillRect(0, y, camera.width, 1);
}

export function drawScale(context, camera) {
  const metres = roundLength(camera);
  const text = metres >= 1000 ? `${metres / 1000} km` : `${+metres.toPrecision(1)} m`;
  context.fillStyle = INK;
  context.font = `600 12px ${FONT}`;
  context.textAlign = "left";
  context.fillRect(14, camera.height - 14, metres * camera.scale, 3);
  context.fillText(text, 14, camera.height - 25);
}

// `reach` gives the metres around a landmark within which the plan has something done.
export function drawLandmarks(context, camera, landmarks, reach, captions) {
  context.strokeStyle = LAND;
  context.lineWidth = 1.5;
  for (const landmark of landmarks) {
    const [x, y] = camera.toScreen(landmark);
    const corners = landmark.outline.map((corner) => camera.toScreen(corner));
    context.beginPath();
    for (const corner of corners) context.lineTo(...corner);
    if (!corners.length) context.arc(x, y, (reach.get(landmark.name) ?? 0) * camera.scale, 0, 7);
    context.closePath();
    context.fillStyle = "#8fa35a22";
    context.fill("evenodd");
    context.setLineDash([5, 5]);
    context.stroke();
    context.setLineDash([]);
    context.fillStyle = LAND;
    if (!corners.length) context.fillRect(x - 3, y - 3, 6, 6);
    const below = y + Math.max((reach.get(landmark.name) ?? 0) * camera.scale, 3);
    const bottom = corners.reduce((lowest, corner) => Math.max(lowest, corner[1]), below);
    captions.push({
      text: landmark.name,
      x,
      y: bottom + 11,
      colour: LAND,
      style: "italic 600 13px",
      rank: 2,
    });
  }
}
