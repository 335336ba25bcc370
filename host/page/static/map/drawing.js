// Drawing an area, a line or a point, a tap for each corner.

import * as L from "../leaflet/leaflet-src.esm.js";
import { send } from "../core/api.js";
import { dialog, field } from "../core/dialog.js";
import { $, button, h, show } from "../core/dom.js";

const LEAST = { point: 1, line: 2, area: 3 };
const HINTS = { point: "Tap the place.", line: "Tap along the line.", area: "Tap each corner." };

export class Drawing {
  #corners = [];

  constructor(overview, kind) {
    overview.tool?.end();
    Object.assign(this, { overview, kind, sketch: L.layerGroup().addTo(overview.view.leaflet) });
    overview.tool = this;
    overview.view.isFollowing = false;
    overview.view.leaflet.doubleClickZoom.disable();
    this.#show();
  }

  tap({ lat, lng }) {
    if (this.kind === "point") this.#corners = [];
    this.#corners.push([lat, lng]);
    this.#show();
    if (this.kind === "point") this.#name();
  }

  end() {
    this.sketch.remove();
    this.overview.tool = null;
    this.overview.view.leaflet.doubleClickZoom.enable();
    show($("#tool"));
  }

  #show() {
    const [corners, style] = [this.#corners, { color: "#005f99", weight: 2.5 }];
    this.sketch
      .clearLayers()
      .addLayer((this.kind === "area" ? L.polygon : L.polyline)(corners, style));
    for (const corner of corners)
      this.sketch.addLayer(L.circleMarker(corner, { ...style, radius: 4 }));
    const undo = () => {
      corners.pop();
      this.#show();
    };
    const finish = { onclick: () => this.#name(), disabled: corners.length < LEAST[this.kind] };
    show(
      $("#tool"),
      h("span", {}, HINTS[this.kind]),
      button("Undo", undo),
      button("Cancel", () => this.end()),
      h("button.primary", finish, "Finish"),
    );
  }

  #name() {
    const { operation, view } = this.overview;
    const save = async ({ name }) => {
      const place = { name, kind: this.kind, corners: this.#corners, on_earth: view.onEarth };
      await send("setup/place", place);
      this.end();
      await operation.refresh();
    };
    const hint = h("p.hint", {}, "A name that is already in use replaces that place.");
    dialog(`Name the ${this.kind}`, [field("Name", "name", "", { required: true }), hint], save);
  }
}
