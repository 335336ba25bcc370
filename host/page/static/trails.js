// Where each subject has lately been, up to the moment on show.

export const TRAIL = 120; // seconds
const MOST_POINTS = 8000; // in all the trails together

export const trailStep = (subjects) => TRAIL / Math.min(Math.max(MOST_POINTS / subjects, 4), 60);

export class Trails {
  t = -Infinity;
  points = new Map(); // by name, oldest first
  latest = new Map(); // by name: the latest row, with its time

  follows(t) {
    return t >= this.t && t - this.t < TRAIL / 3;
  }

  add({ t, rows }) {
    const step = 0.9 * trailStep(rows.length);
    this.t = t;
    for (const row of rows) {
      const points = this.points.get(row.name) ?? [];
      if (!(t - points.at(-1)?.t < step)) points.push({ t, x: row.x, y: row.y });
      while (points[0].t < t - TRAIL) points.shift();
      this.points.set(row.name, points);
      this.latest.set(row.name, { ...row, t });
    }
  }

  // Those who are no longer present, where they were last seen: for a while, or while `missed`.
  absent(missed) {
    return [...this.latest.values()]
      .filter((row) => row.t < this.t && (this.t - row.t < TRAIL / 4 || missed.has(row.name)))
      .map(({ name, x, y, t, age }) => ({ name, x, y, age: age + this.t - t, isAbsent: true }));
  }
}
