// What the page knows, and the one moment that all its parts show.

import { isSame, oneAtATime, read, records } from "./api.js";
import { Clock } from "./clock.js";
import { preference } from "./dom.js";
import { ALONE, INK, look, teamLook } from "./palette.js";
import { peopleIn, Story } from "./story.js";
import { byName, grouped } from "./words.js";

const SLOW_POLL = 2000; // ms between looks at coverage and devices, and more on a large site

export class Operation extends EventTarget {
  site = null;
  now = null; // the status at present
  t = null;
  isLive = false;
  rows = []; // one for each subject, heard from or not
  teams = new Map(); // those of two or more, with their rows
  coverage = {};
  picked = new Set();
  story = new Story();
  grid = preference("grid").get("utm");
  fault = null;
  #then = null; // the status at the moment shown, when that is past
  #people = [];
  #devices = new Map();
  #received = 0;
  #slowlyAt = -Infinity;
  #wanted = null;
  #isQueued = false;

  fail = (error) => (this.fault = error);

  get status() {
    return this.isLive || !this.#then ? this.now : this.#then;
  }

  // A live site's standing alerts stay in sight while its past is shown.
  get alerts() {
    return (this.site.live ? this.now : this.status).alerts;
  }

  get parties() {
    return Object.keys(this.status.plan?.parties ?? {});
  }

  get mayChange() {
    return this.site.live && this.site.role === "coordinator";
  }

  // Seconds by which the present, as shown, is out of date.
  get delay() {
    return this.site.live ? this.now.delay + (Date.now() - this.#received) / 1000 : 0;
  }

  // Where the user has asked to be, which the picture may not have reached yet.
  get cursor() {
    return this.isLive ? this.t : (this.#wanted ?? this.t);
  }

  async refresh() {
    const [now, isFirst] = [await read("page/status"), !this.site];
    if (now.site !== this.site?.revision) await this.#readSite();
    if (isFirst) this.isLive = this.site.live;
    if (this.isLive) await this.#readPeople(null);
    [this.now, this.#received, this.fault] = [now, Date.now(), null];
    if (isFirst && !this.isLive) this.seek(now.span[0]);
    if (now.last_event > this.story.cursor) this.#readEvents();
    if (this.site.live && Date.now() > this.#slowlyAt) this.#readSlowly();
    this.#join();
  }

  seek(t) {
    const { span } = this.now;
    if (!span) return;
    [this.isLive, this.#wanted] = [false, Math.min(Math.max(t, span[0]), span[1])];
    this.#readPast(this.#wanted);
    this.#readPastStatus(this.#wanted);
    this.dispatchEvent(new Event("seek"));
  }

  goLive() {
    [this.isLive, this.#then, this.#slowlyAt] = [true, null, 0];
    this.refresh().catch(this.fail);
  }

  setGrid(grid) {
    preference("grid").set((this.grid = grid));
    if (this.isLive) this.goLive();
    else this.seek(this.cursor);
  }

  // Makes these the picked subjects, and brings them into view.
  pick(names) {
    this.picked = new Set(names);
    this.dispatchEvent(new Event("pick"));
    this.changed();
  }

  toggle(name) {
    if (!this.picked.delete(name)) this.picked.add(name);
    this.changed();
  }

  changed() {
    if (this.#isQueued || !this.now) return;
    this.#isQueued = true;
    requestAnimationFrame(() => {
      this.#isQueued = false;
      this.dispatchEvent(new Event("change"));
    });
  }

  async #readSite() {
    const site = await read("page/site");
    this.subjects = records(site.subjects).map((subject, number) => ({ ...subject, number }));
    this.subjects.sort((one, other) => byName(one.name, other.name));
    const players = this.subjects.filter((subject) => subject.squad && !subject.is_object);
    this.squads = [...new Set(players.map((subject) => subject.squad))].sort();
    [this.site, this.clock] = [site, new Clock(site)];
  }

  async #readPeople(t) {
    const answer = await read("page/people", { t, grid: this.grid });
    if (this.isLive === (t === null)) [this.t, this.#people] = [answer.t, records(answer.people)];
  }

  #readPast = oneAtATime(async (t) => {
    await this.#readPeople(t);
    this.#join();
  }, this.fail);

  #readPastStatus = oneAtATime(async (t) => {
    const then = await read("page/status", { t });
    const isSearch = then.plan?.steps.some((step) => step.covers);
    const coverage = isSearch ? await read("page/coverage", { t }) : {};
    if (this.isLive || isSame([then, coverage], [this.#then, this.coverage])) return;
    [this.#then, this.coverage] = [
      then,
      isSame(coverage, this.coverage) ? this.coverage : coverage,
    ];
    this.#join();
  }, this.fail);

  #readEvents = oneAtATime(async () => {
    while (await this.story.advance()) this.changed();
    this.#join();
  }, this.fail);

  #readSlowly = oneAtATime(async () => {
    this.#slowlyAt = Date.now() + SLOW_POLL + 5 * this.subjects.length;
    const [{ devices }, coverage] = await Promise.all([read("devices"), read("page/coverage")]);
    const heard = devices.filter((device) => device.heard_age != null);
    heard.sort((one, other) => other.heard_age - one.heard_age); // so that the latest holds
    this.#devices = new Map(heard.map((device) => [device.name, device]));
    if (this.isLive && !isSame(coverage, this.coverage)) this.coverage = coverage;
    this.#join();
  }, this.fail);

  // Puts together all that is known of each subject.
  #join() {
    const { plan, alerts } = this.status;
    const members = Object.entries(plan?.parties ?? {});
    const partyOf = new Map(
      members.flatMap(([party, names]) => names.map((name) => [name, party])),
    );
    const about = grouped(
      alerts.flatMap((alert) => peopleIn(alert).map((name) => ({ name, alert }))),
      ({ name }) => name,
    );
    const doing = this.story.behavioursAt(this.t);
    const seen = new Map(this.#people.map((row) => [row.number, row]));
    const enrolled = new Set(this.subjects.map((subject) => subject.name));
    const expected = [...partyOf.keys()].filter((name) => !enrolled.has(name));
    this.rows = [...this.subjects, ...expected.map((name) => ({ name }))].map((subject) => {
      const { name } = subject;
      const row = Object.assign(seen.get(subject.number) ?? {}, subject);
      row.party = partyOf.get(name);
      row.alerts = about.get(name)?.map(({ alert }) => alert) ?? [];
      row.device = this.isLive ? this.#devices.get(name) : undefined;
      // A model labels everyone all the time, but narrates only what is worth a look.
      row.doing = this.story.executions.length ? doing.get(name) : row.behaviour;
      return row;
    });
    const inTeams = this.rows.filter((row) => row.team && row.present);
    this.teams = new Map([...grouped(inTeams, (row) => row.team)].filter(([, rows]) => rows[1]));
    const { parties } = this;
    for (const row of this.rows) row.look = this.#lookOf(row, parties);
    this.changed();
  }

  #lookOf(row, parties) {
    if (row.is_object) return { colour: INK, corners: 0 };
    if (row.party) return teamLook(row.party, parties);
    if (row.squad && this.squads.length > 1) return look(this.squads.indexOf(row.squad));
    return this.teams.has(row.team) ? teamLook(row.team, parties) : ALONE;
  }
}
