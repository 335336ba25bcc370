// Play, the slider, and the way back to the present.

import { $ } from "../core/dom.js";

const STEP = 80; // ms between pictures

export class Transport {
  #player = null;
  #hasSpeed = false;

  constructor(operation, timeline) {
    Object.assign(this, { operation, timeline });
    $("#play").onclick = () => (this.#player ? this.pause() : this.#play());
    $("#scrubber").oninput = ({ target }) => operation.seek(target.valueAsNumber);
    $("#present").onclick = () => {
      this.pause();
      operation.goLive();
    };
  }

  show() {
    const { now, site, isLive, cursor } = this.operation;
    $("#present").hidden = !site.live || isLive;
    if (!now.span) return;
    const [min, max] = this.timeline.range;
    Object.assign($("#scrubber"), { min, max, value: cursor });
    if (!this.#hasSpeed) $("#speed").value = site.tick < 1 ? 1 : max - min > 3600 ? 300 : 10;
    this.#hasSpeed = true;
  }

  pause() {
    clearInterval(this.#player);
    this.#player = null;
    $("#play").textContent = "Play";
  }

  // It goes on from wherever the cursor is, so a tap on an event or the timeline is obeyed.
  #play() {
    const { operation } = this;
    if (!operation.now.span) return;
    if (operation.isLive || operation.cursor >= operation.now.span[1]) {
      operation.seek(this.timeline.range[0]);
    }
    let last = performance.now();
    $("#play").textContent = "Pause";
    this.#player = setInterval(() => {
      const elapsed = (performance.now() - last) / 1000;
      last = performance.now();
      operation.seek(operation.cursor + $("#speed").value * elapsed);
      if (operation.cursor < operation.now.span[1]) return;
      this.pause();
      if (operation.site.live) operation.goLive();
    }, STEP);
  }
}
