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

  // Those who are no longer present, where they were last seen: for a while, or while a
  // deviation says that they are silent.
  absent(deviations) {
    const lately = [...this.latest.values()].filter((row) => this.t - row.t < TRAIL / 4);
    const seen = new Map(lately.map(({ name, x, y, t, age }) => [name, { x, y, t: t - age }]));
    for (const { subject, last_fix } of deviations) if (last_fix) seen.set(subject, last_fix);
    return [...seen]
      .filter(([name]) => this.latest.get(name)?.t !== this.t)
      .map(([name, { x, y, t }]) => ({ name, x, y, age: this.t - t, isAbsent: true }));
  }
}
