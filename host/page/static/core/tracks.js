// Tracks up to the moment shown. They are fetched for a stretch of time, and cut to the moment here.

import { oneAtATime, read } from "./api.js";

const MOST_POINTS = 40_000;

export class Tracks {
  #held = { tracks: [] };
  #fetch;

  constructor(onChange, onFault) {
    this.#fetch = oneAtATime(async (wanted) => {
      if (this.#covers(wanted)) return;
      const { start, end, step, subjects } = wanted;
      const tracks = await read("page/tracks", { start, end, step, subjects });
      this.#held = { ...wanted, tracks };
      onChange();
    }, onFault);
  }

  // The last `length` seconds of these subjects' tracks, or with no list, of all `heads`.
  upTo(t, length, [first, last], heads, subjects) {
    const start = Math.max(t - length, first);
    const end = Math.min(t + length, last);
    const step = ((end - start) * heads) / MOST_POINTS;
    // The newest part is drawn straight to each marker, until it is worth asking again.
    const slack = end === last ? Math.max(step, Math.min((end - start) / 30, 10)) : 0;
    this.#fetch({ start, end, step, subjects: subjects?.join(), until: t - slack });
    if (this.#held.subjects !== subjects?.join()) return [];
    return this.#held.tracks.map(({ number, t: times, at }) => ({
      number,
      isWhole: t <= this.#held.end + 3 * slack + 2,
      points: at.filter((_, index) => times[index] >= start && times[index] <= t),
    }));
  }

  #covers({ start, until, step, subjects }) {
    const held = this.#held;
    const isFine = held.step <= 2 * step + 1e-3;
    return held.subjects === subjects && held.start <= start && held.end >= until && isFine;
  }
}
