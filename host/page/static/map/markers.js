// People, teams and names, on one canvas over the map, which keeps a thousand of them smooth.

import { h, pen } from "../core/dom.js";
import { ALARM, INK } from "../core/palette.js";
import { dotted, duration, grouped, spoken } from "../core/words.js";
import { drawCaptions } from "./captions.js";

export const OLD_FIX = 120; // seconds, after which a marker is hollow and shows its age
const CROWD = 120; // subjects in view, past which they are dots with no names
const ROOM_FOR_A_TAG = 30_000; // square pixels for each team, under which it has only its name
const MOST_NAMED = 100; // teams in view
const HUDDLE = 12; // pixels; members who are all this close go by their team's name
const FINGER = 22; // pixels

export class Markers {
  #scene = null;
  #spots = [];

  constructor(map) {
    this.map = map;
    this.canvas = h("canvas.markers", { role: "img", "aria-label": "Everyone's positions" });
    map.getContainer().append(this.canvas);
    map.on("move resize", () => this.#scene && this.show(this.#scene));
  }

  nameAt(point) {
    let [name, nearest] = [null, FINGER];
    for (const { x, y, row } of this.#spots) {
      const distance = Math.hypot(x - point.x, y - point.y);
      if (distance < nearest) [name, nearest] = [row.name, distance];
    }
    return name;
  }

  show(scene) {
    this.#scene = scene;
    const [context, size] = [pen(this.canvas), this.map.getSize()];
    const onScreen = (at) => this.map.latLngToContainerPoint(at);
    const isNear = ({ x, y }) => x > -40 && y > -40 && x < size.x + 40 && y < size.y + 40;
    const spots = scene.rows.map((row) => Object.assign(onScreen(row.at), { row })).filter(isNear);
    this.#spots = spots;

    const isCrowd = spots.length > CROWD;
    const radius = isCrowd ? 3 : 5.5;
    const captions = scene.places.map((place) => placeCaption(place, onScreen));
    const inTeams = spots.filter(({ row }) => row.present && scene.teams.has(row.team));
    const teams = grouped(inTeams, ({ row }) => row.team);
    const hasRoom = teams.size * ROOM_FOR_A_TAG < size.x * size.y;
    const huddled = new Set();
    for (const [name, members] of teams) {
      const tag = drawTeam(context, `${name} (${scene.teams.get(name).length})`, members, radius);
      const brief = { ...tag, text: name, chip: null, colour: tag.chip, rank: 2 };
      if (members.every((spot) => spot.distanceTo(members[0]) < HUDDLE)) huddled.add(name);
      if (teams.size <= MOST_NAMED) captions.push(hasRoom ? tag : brief);
    }
    const ringOf = (row) => (row.alerts.length ? ALARM : scene.picked.has(row.name) && INK);
    const isMarked = ({ row }) => Boolean(ringOf(row) || row.is_object);
    for (const spot of spots.sort((one, other) => isMarked(one) - isMarked(other))) {
      const { x, y, row } = spot;
      const ring = ringOf(row);
      if (isCrowd && !isMarked(spot)) {
        drawDot(context, spot, radius);
        continue;
      }
      drawSubject(context, spot, 5.5, ring);
      const emphasis = ring && { colour: ring, style: "700 13px", beside: 15, rank: 0 };
      const rank = row.doing ? 1 : scene.teams.has(row.team) ? 4 : 3;
      const style = row.doing || row.is_object ? "700 12px" : undefined;
      const isUnnamed = huddled.has(row.team) && !ring && !row.doing;
      captions.push({
        text: isUnnamed ? "" : describe(row, scene.delay),
        x,
        y,
        beside: 9,
        rank,
        style,
        ...emphasis,
      });
    }
    drawCaptions(context, size, captions);
  }
}

const isOld = (row) => !row.present || row.age >= OLD_FIX;

function describe(row, delay) {
  const causes = row.alerts.map((alert) => spoken(alert.cause));
  const doing = row.present && row.doing && spoken(row.doing);
  return dotted(row.name, ...causes, doing, isOld(row) && `${duration(row.age + delay)} ago`);
}

function placeCaption({ name, kind, at, corners, note }, onScreen) {
  const { x, y } = onScreen(at);
  const levels = kind === "area" ? corners.map((corner) => onScreen(corner).y) : [];
  const [top, bottom] = [Math.min, Math.max].map((pick) => levels.reduce((a, b) => pick(a, b), y));
  const where = kind === "area" ? { y, levels: [top - 9, bottom + 10, y] } : { y, beside: 13 };
  return { text: dotted(name, note), x, ...where, colour: "#3d4c1e", style: "700 12px", rank: 2 };
}

function outline(context, x, y, radius, corners) {
  context.beginPath();
  if (!corners) context.arc(x, y, radius, 0, 2 * Math.PI);
  const reach = radius * (1 + 1 / corners);
  for (let corner = 0; corner < corners; corner++) {
    const angle = (2 * Math.PI * (corner + 0.5)) / corners;
    context.lineTo(x + reach * Math.sin(angle), y + reach * Math.cos(angle));
  }
  context.closePath();
}

function drawSubject(context, { x, y, row }, radius, ring) {
  const { colour, corners } = row.look;
  if (ring) {
    outline(context, x, y, radius + 6, 0);
    Object.assign(context, { strokeStyle: ring, lineWidth: 3 }).stroke();
  }
  outline(context, x, y, row.is_object ? radius - 1 : radius, corners);
  Object.assign(context, { strokeStyle: isOld(row) ? colour : "#fff", lineWidth: 3 }).stroke();
  Object.assign(context, { fillStyle: isOld(row) ? "#fff" : colour }).fill();
}

function drawDot(context, { x, y, row }, radius) {
  context.fillStyle = isOld(row) ? `${row.look.colour}66` : row.look.colour;
  context.fillRect(x - radius + 1, y - radius + 1, 2 * radius - 1, 2 * radius - 1);
}

// Draws a team's outline, and returns its tag.
function drawTeam(context, name, members, radius) {
  const corners = hull(members.map(({ x, y }) => [x, y]));
  const { colour } = commonest(members, ({ row }) => row.look.colour).row.look;
  const pad = 2 * radius + 1;
  const bearing = (from, to) => Math.atan2(to[1] - from[1], to[0] - from[0]) - Math.PI / 2;
  context.beginPath();
  corners.forEach((corner, index) => {
    const next = corners[(index + 1) % corners.length];
    const [from, to] = [bearing(corners.at(index - 1), corner), bearing(corner, next)];
    context.arc(...corner, pad, from, from === to ? to + 2 * Math.PI : to);
  });
  context.closePath();
  Object.assign(context, { fillStyle: `${colour}38`, strokeStyle: colour, lineWidth: 1.25 });
  context.fill();
  context.stroke();
  const [x, y] = corners.reduce((top, corner) => (corner[1] < top[1] ? corner : top));
  const { activity } = commonest(members, ({ row }) => row.activity).row;
  const text = dotted(name, activity);
  return { text, x, y, beside: pad + 3, chip: colour, style: "700 12px", rank: 1 };
}

function commonest(items, keyOf) {
  return [...grouped(items, keyOf).values()].sort((a, b) => b.length - a.length)[0][0];
}

// Andrew's monotone chain, clockwise on the screen.
function hull(points) {
  if (points.length < 2) return points;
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
