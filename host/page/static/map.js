import { Camera } from "./camera.js";
import { drawCaptions } from "./captions.js";
import { $, pen } from "./dom.js";
import { Basemap, drawGrid, drawLandmarks, drawScale } from "./ground.js";
import { ALARM, ALONE, INK, look, marker, MUTED, teamsOf } from "./palette.js";
import { duration, percent } from "./words.js";

const OLD_FIX = 10; // seconds after which a marker is hollow and shows its age
const CROWD = 150; // subjects in view, past which they are dots, with no names or trails
const FINGER = 22; // pixels

export class MapView {
  #scene = null;
  #queued = false;

  constructor(site, onPick) {
    const redraw = () => this.#redraw();
    this.site = site;
    this.canvas = $("#map");
    this.camera = new Camera(this.canvas, redraw, (x, y) => onPick(this.#nameAt(x, y)));
    if (site.basemap) $("#credit").textContent = `Map © ${new URL(site.basemap).hostname}`;
    $("#zoom-in").onclick = () => this.camera.zoom(1.6);
    $("#zoom-out").onclick = () => this.camera.zoom(1 / 1.6);
    $("#fit").onclick = () => this.camera.follow();
    new ResizeObserver(() => (this.camera.following ? this.camera.follow() : redraw())).observe(
      this.canvas,
    );
  }

  // A scene has rows, teams' trails, the names picked and alarmed, and landmarks' reach.
  show(scene) {
    this.#scene = scene;
    this.#redraw();
  }

  #redraw() {
    if (this.#queued || !this.#scene) return;
    this.#queued = true;
    requestAnimationFrame(() => {
      this.#queued = false;
      this.#draw(this.#scene);
    });
  }

  #nameAt(left, top) {
    let [name, nearest] = [null, FINGER];
    for (const row of this.#scene?.rows ?? []) {
      const [x, y] = this.camera.toScreen(row);
      const distance = Math.hypot(x - left, y - top);
      if (distance < nearest) [name, nearest] = [row.name, distance];
    }
    return name;
  }

  #draw(scene) {
    const { camera, site } = this;
    const [context, captions] = [pen(this.canvas), []];
    camera.measure();
    const fixed = site.landmarks.flatMap((landmark) => [landmark, ...landmark.outline]);
    if (camera.following) camera.frame([...scene.rows, ...fixed]);
    if (site.basemap && site.origin) {
      this.basemap ??= new Basemap(site.basemap, site.origin, () => this.#redraw());
    }
    if (this.basemap) this.basemap.draw(context, camera);
    else drawGrid(context, camera);
    drawLandmarks(context, camera, site.landmarks, scene.reach, captions);

    const teams = teamsOf(scene.rows);
    const looks = (row) => (teams.has(row.team) ? look(row.team) : ALONE);
    const inView = scene.rows.filter((row) => {
      const [x, y] = camera.toScreen(row);
      return x > -50 && y > -50 && x < camera.width + 50 && y < camera.height + 50;
    });
    const isCrowd = inView.length > CROWD;
    const radius = isCrowd ? 3.5 : camera.width < 500 ? 4.5 : 5.5;
    const ringOf = (row) =>
      scene.alarmed.has(row.name) ? ALARM : scene.picked.has(row.name) && INK;
    const detailed = isCrowd ? inView.filter((row) => ringOf(row) || row.isObject) : inView;
    for (const name of new Set(inView.map((row) => row.team).filter((team) => teams.has(team)))) {
      const tag = drawTeam(context, camera, name, teams.get(name), radius);
      if (!isCrowd) captions.push(tag);
    }
    for (const row of detailed) drawTrail(context, camera, row, scene.trails, looks(row).colour);
    if (isCrowd) drawCrowd(context, camera, inView, looks, radius);
    for (const row of detailed) {
      const [[x, y], ring] = [camera.toScreen(row), ringOf(row)];
      const emphasis = ring && { colour: ring, style: "700 13px", beside: radius + 10, rank: 0 };
      const text = describe(row, teams.has(row.team));
      drawSubject(context, x, y, radius, row, looks(row), ring);
      captions.push({ text, x, y, beside: radius + 4, rank: 3, ...emphasis });
    }
    drawCaptions(context, camera, captions);
    drawScale(context, camera);
  }
}

function describe(row, inTeam) {
  const doing = [!inTeam && row.activity && `${row.activity} ${percent(row.confidence.activity)}`];
  const age = row.age >= OLD_FIX && `${duration(row.age)} ago`;
  return [row.name, ...doing, row.behaviour, age].filter(Boolean).join(" · ");
}

function drawSubject(context, x, y, radius, row, { colour, corners }, ring) {
  const hollow = row.isAbsent || row.age >= OLD_FIX;
  if (ring) {
    marker(context, x, y, radius + 6, 0);
    Object.assign(context, { strokeStyle: ring, lineWidth: 2.5 }).stroke();
  }
  marker(context, x, y, radius, row.isObject ? 4 : corners);
  context.fillStyle = hollow ? "#fff" : row.isObject ? INK : colour;
  context.strokeStyle = row.isAbsent ? MUTED : hollow ? colour : INK;
  context.lineWidth = hollow ? 2 : 1;
  context.fill();
  context.stroke();
}

function drawCrowd(context, camera, rows, looks, radius) {
  for (const row of rows) {
    const [x, y] = camera.toScreen(row);
    context.fillStyle = looks(row).colour;
    context.fillRect(x - radius / 2, y - radius / 2, radius, radius);
  }
}

function drawTrail(context, camera, row, trails, colour) {
  context.beginPath();
  for (const point of [...(trails.get(row.name) ?? []), row])
    context.lineTo(...camera.toScreen(point));
  Object.assign(context, { strokeStyle: `${colour}77`, lineWidth: 1.5 }).stroke();
}

// Draws a team's outline, and returns its caption.
function drawTeam(context, camera, name, members, radius) {
  const corners = hull(members.map((row) => camera.toScreen(row)));
  const { colour } = look(name);
  const pad = 3 * radius - 4;
  const bearing = (from, to) => Math.atan2(to[1] - from[1], to[0] - from[0]) - Math.PI / 2;
  context.beginPath();
  corners.forEach((corner, index) => {
    const next = corners[(index + 1) % corners.length];
    context.arc(...corner, pad, bearing(corners.at(index - 1), corner), bearing(corner, next));
  });
  context.closePath();
  Object.assign(context, { fillStyle: `${colour}30`, strokeStyle: colour, lineWidth: 1.5 });
  context.fill();
  context.stroke();
  const [x, y] = corners.reduce((top, corner) => (corner[1] < top[1] ? corner : top));
  const text = [name, mainActivity(members)].filter(Boolean).join(" · ");
  return { text, x, y: y - pad - 14, chip: colour, style: "600 13px", rank: 1 };
}

function mainActivity(members) {
  const support = new Map();
  for (const { activity, confidence } of members) {
    if (activity) support.set(activity, (support.get(activity) ?? 0) + confidence.activity);
  }
  const [best] = [...support].sort((one, other) => other[1] - one[1]);
  return best && `${best[0]} ${percent(best[1] / members.length)}`;
}

// Andrew's monotone chain, clockwise on the screen.
function hull(points) {
  const half = (sorted) =>
    sorted.reduce((chain, [x, y]) => {
      while (chain.length > 1) {
        const [[ax, ay], [bx, by]] = chain.slice(-2);
        if ((bx - ax) * (y - ay) - (by - ay) * (x - ax) > 0) break;
        chain.pop();
      }
      chain.push([x, y]);
      return chain;
    }, []);
  points.sort((one, other) => one[0] - other[0] || one[1] - other[1]);
  return [...half(points).slice(0, -1), ...half(points.reverse()).slice(0, -1)];
}
