// The map: terrain, places, coverage and tracks in Leaflet, under a canvas of markers.

import * as L from "../leaflet/leaflet-src.esm.js";
import { button, h } from "../core/dom.js";
import { INK } from "../core/palette.js";
import { Markers } from "./markers.js";

const PLACE = { color: "#4a5a2a", weight: 1.5, dashArray: "5 4", fillOpacity: 0.04 };
const COVERAGE = {
  covered: { stroke: false, fillColor: "#2e9e5b", fillOpacity: 0.22 },
  gaps: { color: "#a68a00", weight: 1, fillColor: "#ffe11a", fillOpacity: 0.5 },
};
const PADDING = [36, 36];

// A live site with terrain is on the Earth before its first fix says where.
export const isOnEarth = ({ origin, terrain }) => Boolean(origin || terrain);

export class MapView {
  isFollowing = true;
  onTap = () => {}; // of the name tapped, or null, and the point
  #scene = { rows: [], places: [], coverage: {}, tracks: [] };
  #drawn = {};
  #lines = new Map();
  #isFramed = false;
  #isFraming = false;

  constructor(container, site) {
    this.onEarth = isOnEarth(site);
    const zooms = this.onEarth ? { minZoom: 1, maxZoom: 22 } : { minZoom: -14, maxZoom: 12 };
    const surface = h("div.surface");
    const fit = button("Fit", () => this.fit(), ".fit");
    container.replaceChildren(surface, fit);
    const map = (this.leaflet = L.map(surface, {
      ...zooms,
      crs: this.onEarth ? L.CRS.EPSG3857 : L.CRS.Simple,
      zoomSnap: 0.25,
      zoomAnimation: false, // the markers' canvas is redrawn, and cannot glide
      fadeAnimation: false,
      preferCanvas: true,
      attributionControl: false,
      zoomControl: false,
    }).setView(site.origin ?? [0, 0], this.onEarth ? 14 : 0));
    L.control.zoom({ position: "bottomright" }).addTo(map);
    L.control.scale({ imperial: false }).addTo(map);
    if (site.terrain) container.append(this.#addTerrain(site));
    for (const part of ["coverage", "places", "errors"]) this[part] = L.layerGroup().addTo(map);
    this.markers = new Markers(map);

    map.on("click", ({ containerPoint, latlng }) =>
      this.onTap(this.markers.nameAt(containerPoint), latlng),
    );
    map.on("dragstart zoomstart", () => (this.isFollowing = this.#isFraming));
    this.resizing = new ResizeObserver(() => {
      map.invalidateSize();
      if (this.isFollowing) this.fit();
    });
    this.resizing.observe(surface);
  }

  remove() {
    this.resizing.disconnect();
    this.leaflet.remove();
  }

  // A scene has rows, teams, the names picked, places, coverage by task, and tracks. Its `focus`,
  // if any, is the only places that need be in view.
  show(scene) {
    this.#scene = scene;
    if (scene.places !== this.#drawn.places) this.#drawPlaces(scene.places);
    if (scene.coverage !== this.#drawn.coverage) this.#drawCoverage(scene.coverage);
    this.#drawn = scene;
    this.#drawTracks(scene.tracks);
    this.#drawErrors(scene.rows.filter((row) => scene.picked.has(row.name) && row.accuracy));
    this.markers.show(scene);
    if (!this.isFollowing) return;
    const view = this.#innerBounds();
    if (!this.#isFramed || !this.#extent().every((point) => view.contains(point))) this.fit();
  }

  // Shows everyone and every place, and keeps them in view until the user moves the map.
  fit() {
    const extent = this.#extent();
    this.#isFramed = this.#scene.rows.length > 0;
    if (extent.length) this.#frame(extent, this.onEarth ? 18 : 7);
    this.isFollowing = true;
  }

  // Moves to some points, and zooms in only if the map is far out.
  goTo(points) {
    if (!points.length) return;
    this.#frame(points, Math.max(this.leaflet.getZoom(), this.onEarth ? 16 : -1));
    this.isFollowing = false;
  }

  #frame(points, maxZoom) {
    if (!this.leaflet.getSize().y) return;
    this.#isFraming = true;
    this.leaflet.fitBounds(L.latLngBounds(points), { maxZoom, padding: PADDING, animate: false });
    this.#isFraming = false;
  }

  #innerBounds() {
    const [map, edge] = [this.leaflet, L.point(PADDING).divideBy(2)];
    const corners = [edge, map.getSize().subtract(edge)];
    return L.latLngBounds(corners.map((corner) => map.containerPointToLatLng(corner)));
  }

  #extent() {
    const { rows, places, focus = places } = this.#scene;
    return [...rows.map((row) => row.at), ...focus.flatMap((one) => [one.at, ...one.corners])];
  }

  #addTerrain({ terrain: { url, zooms, bounds, credit }, origin }) {
    const [west, south, east, north] = bounds;
    const area = bounds.length ? L.latLngBounds([south, west], [north, east]) : undefined;
    const [minNativeZoom, maxNativeZoom] = zooms;
    const limits = { minNativeZoom, maxNativeZoom, minZoom: minNativeZoom - 3, maxZoom: 22 };
    L.tileLayer(url, { ...limits, bounds: area }).addTo(this.leaflet);
    if (area && !origin) this.#frame([area.getSouthWest(), area.getNorthEast()], maxNativeZoom);
    const text = new DOMParser().parseFromString(credit, "text/html").body.textContent;
    return h("small.credit", {}, text || (url.startsWith("http") && `© ${new URL(url).hostname}`));
  }

  #drawPlaces(places) {
    this.places.clearLayers();
    for (const { kind, at, corners } of places) {
      const shapes = {
        area: () => L.polygon(corners, PLACE),
        line: () => L.polyline(corners, { ...PLACE, weight: 2.5 }),
        point: () => L.circleMarker(at, { ...PLACE, dashArray: null, radius: 4, fillOpacity: 1 }),
      };
      this.places.addLayer(shapes[kind]());
    }
    this.#isFramed = false;
  }

  #drawCoverage(coverage) {
    this.coverage.clearLayers();
    for (const shapes of Object.values(coverage)) {
      // Until a search has begun, its whole area is a gap, which would tell nobody anything.
      for (const part of shapes.covered.length ? ["covered", "gaps"] : []) {
        L.polygon(shapes[part], COVERAGE[part]).addTo(this.coverage).bringToBack();
      }
    }
  }

  #drawTracks(tracks) {
    const old = this.#lines;
    this.#lines = new Map();
    for (const { name, points, style } of tracks) {
      const line = old.get(name) ?? L.polyline([], { interactive: false }).addTo(this.leaflet);
      this.#lines.set(name, line.setLatLngs(points).setStyle(style));
      old.delete(name);
    }
    for (const line of old.values()) line.remove();
  }

  #drawErrors(rows) {
    this.errors.clearLayers();
    for (const { at, accuracy: radius } of rows) {
      L.circle(at, { radius, color: INK, weight: 1, fillOpacity: 0.06 }).addTo(this.errors);
    }
  }
}
