// Calls for attention while an alert is not acknowledged: a sound, and a count in the tab's title.

import { $, preference } from "./dom.js";

const AGAIN = 30_000; // ms between reminders of an urgent alert
const muted = preference("muted");

export class Alarm {
  #audio = null;
  #told = new Set();
  #soundedAt = 0;

  constructor() {
    $("#sound").onclick = () => {
      muted.set(this.#isOn() ? "yes" : "");
      this.#wake().then(() => this.#sound(1));
    };
    // A browser stays silent until someone has touched the page.
    addEventListener("click", () => this.#wake());
    addEventListener("keydown", ({ target }) => target !== $("#sound") && this.#wake());
    this.#show();
  }

  update(alerts, title) {
    document.title = `${alerts.length ? `(${alerts.length}) ` : ""}${title} · teamcue`;
    const open = alerts.filter((alert) => !alert.acknowledged);
    const isDue = Date.now() - this.#soundedAt > AGAIN;
    const calling = open.filter(
      ({ key, urgency }) => !this.#told.has(key) || (isDue && urgency > 1),
    );
    this.#told = new Set(open.map((alert) => alert.key));
    if (calling.length) this.#sound(Math.max(...calling.map((alert) => alert.urgency)));
  }

  #isOn() {
    return this.#audio?.state === "running" && !muted.get();
  }

  async #wake() {
    this.#audio ??= new AudioContext();
    await this.#audio.resume();
    this.#show();
  }

  #show() {
    $("#sound").textContent = this.#isOn() ? "Sound on" : "Turn sound on";
    $("#sound").dataset.on = this.#isOn();
  }

  // A beep for each degree of urgency.
  #sound(beeps) {
    if (!this.#isOn()) return;
    this.#soundedAt = Date.now();
    navigator.vibrate?.(300);
    for (let beep = 0; beep < beeps; beep++) {
      const [audio, start] = [this.#audio, this.#audio.currentTime + 0.3 * beep];
      const tone = new OscillatorNode(audio, { type: "triangle", frequency: 880 });
      tone.connect(new GainNode(audio, { gain: 0.4 })).connect(audio.destination);
      tone.start(start);
      tone.stop(start + 0.18);
    }
  }
}
