// A member's page, for a phone in the field: their party, its task and alerts, and an SOS button.

import { Alarm } from "./core/alarm.js";
import { isSame, read, records, send } from "./core/api.js";
import { Clock } from "./core/clock.js";
import { showConnection } from "./core/connection.js";
import { dialog, field, toast } from "./core/dialog.js";
import { $, h, preference, show } from "./core/dom.js";
import { look } from "./core/palette.js";
import { peopleIn } from "./core/story.js";
import { dotted, percent } from "./core/words.js";
import { isOnEarth, MapView } from "./map/map.js";
import { alertCard, isOpen, personRow, stateOf, taskCard } from "./panels/cards.js";

const POLL = 3000; // ms
const COMPASS = ["N", "NE", "E", "SE", "S", "SW", "W", "NW"];
const HERE = 15; // metres, within which a bearing would be noise

const alarm = new Alarm();
const grid = preference("grid");
let [team, map, fault, received] = [null, null, null, 0];

async function refresh() {
  try {
    const fresh = await read("team", { grid: grid.get("utm") });
    // The map redraws places and coverage only when they are new objects.
    for (const part of ["places", "coverage"]) {
      if (isSame(fresh[part], team?.[part])) fresh[part] = team[part];
    }
    [team, fault, received] = [fresh, null, Date.now()];
    alarm.update([...team.alerts, ...readyTasks()], team.party ?? team.name);
  } catch (error) {
    fault = error;
  }
  draw();
}

// A task that has become ready calls for attention once, as a mild alert does.
const readyTasks = () =>
  team.tasks
    .filter((task) => task.needs.length && stateOf(task, team.started) === "ready")
    .map((task) => ({ key: `ready:${task.name}`, urgency: 1 }));

function draw() {
  if (!team) return showConnection("Connecting", null, fault);
  const delay = team.delay + (Date.now() - received) / 1000;
  showConnection("Live", delay - POLL / 1000, fault);
  const [clock, now] = [new Clock(team), team.t ?? Date.now() / 1000];
  const seen = new Map(records(team.people).map((row) => [row.name, row]));
  const rows = team.members.map((name) => ({
    name,
    ...seen.get(name),
    absence: "never heard from",
    look: look(name === team.name ? 1 : 0),
    alerts: team.alerts.filter((alert) => peopleIn(alert).includes(name)),
  }));
  if (map?.onEarth !== isOnEarth(team)) {
    map?.remove();
    map = new MapView($("#map"), team);
  }
  const { places, coverage } = team;
  const [placed, picked] = [rows.filter((row) => row.at), new Set([team.name])];
  const [next] = openTasks();
  const focus = places.filter(({ name }) => name === (next ? next.at : team.base));
  map.show({ rows: placed, teams: new Map(), picked, places, focus, coverage, tracks: [], delay });

  const own = seen.get(team.name)?.at;
  const find = (names) =>
    map.goTo(placed.filter((row) => names?.includes(row.name)).map((row) => row.at));
  const person = (row) => {
    const isOwn = row.name === team.name;
    const way = !isOwn && own && row.at && h("small.way", {}, wayTo(own, row.at));
    const named = { ...row, name: isOwn ? `${row.name} (you)` : row.name };
    return personRow(named, { delay, onclick: () => find([row.name]) }, way);
  };
  $("#title").textContent = dotted(team.party, team.name);
  $("#grid").hidden = !team.origin;
  $("#due").textContent = team.due == null ? "" : `Due at ${team.base} ${clock.due(team.due, now)}`;
  show(
    $("#standing"),
    team.alerts.map((one) => alertCard(one, clock, now, () => find(one.members))),
  );
  const [open, closed] = tasks(clock, now, own);
  show($("#tasks"), open.length ? open : h("li.hint", {}, "You have no task at present."));
  show($("#finished"), closed);
  show($("#people"), rows.map(person));
}

function openTasks() {
  const rank = (task) => ["active", "ready", "waiting"].indexOf(stateOf(task, team.started));
  return team.tasks.filter(isOpen).sort((one, other) => rank(one) - rank(other));
}

// The cards of the open tasks, and of the rest.
function tasks(clock, now, own) {
  const card = (task) => {
    const place = team.places.find(({ name }) => name === task.at);
    const onclick = () => place && map.goTo([place.at, ...place.corners]);
    const context = { started: team.started, clock, now, alerts: [], onclick };
    const isBegun = task.covered > 0;
    const next = isBegun
      ? `${100 - parseInt(percent(task.covered))}% is left, in yellow on the map`
      : place && own && task.state !== "active" && `${place.name}: ${wayTo(own, place.at)}`;
    return taskCard(task, context, isOpen(task) && next && h("small.way", {}, next));
  };
  return [openTasks().map(card), team.tasks.filter((task) => !isOpen(task)).map(card)];
}

function wayTo(from, to) {
  const metres = map.leaflet.distance(from, to);
  const east = (to[1] - from[1]) * (map.onEarth ? Math.cos((from[0] * Math.PI) / 180) : 1);
  const point = COMPASS.at(Math.round(Math.atan2(east, to[0] - from[0]) / (Math.PI / 4)));
  const far =
    metres < 1000 ? `${Math.round(metres / 5) * 5} m` : `${(metres / 1000).toFixed(1)} km`;
  return metres < HERE ? "beside you" : `${far} ${point} of you`;
}

$("#sos").onclick = () => {
  const submit = async (values) => {
    await send("team/sos", values).catch(() => {
      throw new Error("The SOS was NOT sent. Try again, and use your radio or phone.");
    });
    toast("The host has your SOS.");
    refresh();
  };
  const text = field("What has happened, if you can say", "text", "", { maxlength: 200 });
  const box = dialog("Send an SOS?", text, submit, "Send SOS");
  box.classList.add("urgent");
  box.querySelector(".primary").focus(); // so that no keyboard covers it
};
$("#grid").value = grid.get("utm");
$("#grid").onchange = ({ target }) => {
  grid.set(target.value);
  refresh();
};
setInterval(draw, 1000);
for (;;) {
  await refresh();
  await new Promise((resume) => setTimeout(resume, POLL));
}
