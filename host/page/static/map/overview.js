// The map of a whole operation, with its choice of tracks and its key.

import * as L from "../leaflet/leaflet-src.esm.js";
import { $, h, show } from "../core/dom.js";
import { INK, look } from "../core/palette.js";
import { Tracks } from "../core/tracks.js";
import { percent } from "../core/words.js";
import { isOnEarth, MapView } from "./map.js";

const FEW = 60; // subjects, up to which all have tracks unless the user says otherwise
const MOST_PICKED = 20; // whose tracks are drawn in full detail

export class Overview {
  view = null;
  tool = null; // takes the taps on the map, while a place is being drawn
  #places = {};
  #hasChosen = false;

  constructor(operation) {
    this.operation = operation;
    const tracks = () => new Tracks(() => operation.changed(), operation.fail);
    [this.everyone, this.picked] = [tracks(), tracks()];
    $("#tracks").onchange = () => {
      this.#hasChosen = true;
      operation.changed();
    };
    operation.addEventListener("pick", () => {
      const rows = operation.rows.filter((row) => row.at && operation.picked.has(row.name));
      this.view.goTo(rows.map((row) => row.at));
    });
  }

  goToPlace(name) {
    const place = this.operation.site.places.find((one) => one.name === name);
    if (place) this.view.goTo([place.at, ...place.corners]);
  }

  // Marks a point that the user has looked up.
  pin(at, text) {
    this.view.goTo([at]);
    L.popup()
      .setLatLng(at)
      .setContent(h("b", {}, text))
      .openOn(this.view.leaflet);
  }

  show() {
    const { site, rows, teams, picked, coverage, isLive, delay } = this.operation;
    if (this.view?.onEarth !== isOnEarth(site)) this.#open(site);
    const placed = rows.filter((row) => row.at);
    const [places, tracks] = [this.#annotated(site.places), this.#tracks(placed)];
    this.view.show({
      rows: placed,
      teams,
      picked,
      places,
      focus: site.extent ? [...places, site.extent] : places,
      coverage,
      tracks,
      delay: isLive * delay,
    });
    $("#nowhere").hidden = !site.live || placed.length + places.length > 0 || Boolean(site.terrain);
    this.#showKey();
  }

  #open(site) {
    const { operation } = this;
    this.view?.remove();
    this.view = new MapView($("#map"), site);
    this.view.onTap = (name, point) => {
      if (this.tool) return this.tool.tap(point);
      if (document.body.dataset.tab !== "label") operation.picked = new Set();
      if (name) operation.toggle(name);
      operation.changed();
    };
  }

  // Places with the share covered of each. The list stays the same object while it is unchanged.
  #annotated(places) {
    const searches = this.operation.status.plan?.steps.filter((step) => step.covered > 0) ?? [];
    if (places !== this.#places.of) this.#places = { of: places, list: structuredClone(places) };
    const shares = new Map(searches.map((step) => [step.at, percent(step.covered)]));
    for (const place of this.#places.list) place.note = shares.get(place.name);
    return this.#places.list;
  }

  #tracks(rows) {
    const { site, t, now, picked, subjects } = this.operation;
    if (!now.span || t === null) return [];
    const usual = isOnEarth(site) || now.plan ? "Infinity" : "3";
    if (!this.#hasChosen) $("#tracks").value = rows.length > FEW ? "0" : usual;
    const length = Number($("#tracks").value);
    const chosen = rows.filter((row) => picked.has(row.name)).slice(0, MOST_PICKED);
    const numbers = chosen.map((row) => row.number);
    const all = length ? this.everyone.upTo(t, length, now.span, subjects.length) : [];
    const own = chosen.length
      ? this.picked.upTo(t, length || Number(usual), now.span, 4 * chosen.length, numbers)
      : [];
    const byNumber = new Map(rows.map((row) => [row.number, row]));
    const faint = { weight: 1, opacity: chosen.length ? 0.2 : 0.45 };
    const lines = new Map();
    for (const track of [...all, ...own]) {
      const row = byNumber.get(track.number);
      if (!row) continue;
      const style = { color: row.look.colour, ...faint };
      if (picked.has(row.name) || row.is_object)
        Object.assign(style, { weight: 2.5, opacity: 0.9 });
      const points = track.isWhole ? [...track.points, row.at] : track.points;
      lines.set(row.name, { name: row.name, points, style });
    }
    return [...lines.values()];
  }

  #showKey() {
    const { coverage, squads, parties, subjects } = this.operation;
    const entry = (text, colour) => h("span", {}, h("i", { style: { background: colour } }), text);
    const isSearch = Object.values(coverage).some((shapes) => shapes.covered.length);
    const hasSides = !parties.length && squads.length > 1 && squads.length < 6;
    const objects = subjects.filter((subject) => subject.is_object).slice(0, 2);
    show(
      $("#key"),
      isSearch && [entry("covered", "#a9d8bc"), entry("gaps", "#fae96f")],
      hasSides && squads.map((squad, index) => entry(squad, look(index).colour)),
      objects.map((object) => entry(object.name, INK)),
    );
  }
}
