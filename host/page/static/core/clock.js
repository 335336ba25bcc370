// Times, written and read in the site's zone. Those before 1973 are a recording's own seconds.

import { duration } from "./words.js";

const DAY = 86_400;
const TIME = /^(?:(\d{4})-(\d\d)-(\d\d)[ t]+)?(\d+):(\d\d(?:\.\d+)?)(?::(\d\d(?:\.\d+)?))?$/i;
const isDate = (t) => t > 1e8 && t < 1e11;
const two = (number) => String(Math.floor(number)).padStart(2, "0");

export class Clock {
  #parts;
  #day;
  #zone;

  constructor({ zone, tick }) {
    const timeZone = zone ?? undefined;
    const format = (options) => new Intl.DateTimeFormat("en-GB", { timeZone, ...options });
    this.hasTenths = tick < 1;
    this.#parts = format({ timeZoneName: "longOffset" });
    this.#day = format({ weekday: "short", day: "numeric", month: "short", year: "numeric" });
    this.#zone = new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "short" });
  }

  // Seconds ahead of UTC.
  offset(t) {
    const [, sign, hours, minutes] = /([+-])(\d\d):(\d\d)/.exec(this.#parts.format(t * 1000)) ?? [];
    return isDate(t) && sign ? `${sign}1` * (hours * 3600 + minutes * 60) : 0;
  }

  // To the nearest `unit` below, which is 60, 1 or 0.1 seconds.
  time(t, unit = this.hasTenths ? 0.1 : 1) {
    const local = isDate(t) ? (t + this.offset(t)) % DAY : Math.abs(t);
    const tenths = Math.floor(local * 10 + 1e-3);
    const parts = [two(tenths / 36_000), two((tenths / 600) % 60), two((tenths / 10) % 60)];
    if (!isDate(t) && local < 3600) parts.shift();
    else if (isDate(t) && unit >= 60) parts.pop();
    return `${t < 0 ? "−" : ""}${parts.join(":")}${unit < 1 ? `.${tenths % 10}` : ""}`;
  }

  date(t) {
    return isDate(t) ? this.#day.format(t * 1000).replace(",", "") : "";
  }

  zone(t) {
    return isDate(t) ? this.#zone.formatToParts(t * 1000).at(-1).value : "";
  }

  // A time of day, with its date if that is not the date of `now`.
  near(t, now, unit = 60) {
    const date = this.date(t);
    return `${date === this.date(now) ? "" : `${date.slice(0, -5)} `}${this.time(t, unit)}`;
  }

  // Such as "17:00, in 40 min".
  due(t, now) {
    const left = t >= now ? `in ${duration(t - now)}` : `${duration(now - t)} ago`;
    return `${this.near(t, now)}, ${left}`;
  }

  // The moment that a text names, or null. A time with no date is the nearest one in the span.
  read(text, now, [first, last]) {
    const [, year, month, day, a, b, c] = TIME.exec(text.trim()) ?? [];
    if (!isDate(now)) {
      const seconds = /^(-?\d+\.?\d*) ?s$/.exec(text.trim())?.[1];
      if (seconds) return Number(seconds);
      return a ? (c ? a * 3600 + b * 60 + Number(c) : a * 60 + Number(b)) : null;
    }
    if (!a || a > 23 || b >= 60) return null;
    const ofDay = a * 3600 + b * 60 + Number(c ?? 0);
    const moment = (midnight) => {
      const guess = midnight + ofDay - this.offset(midnight + ofDay);
      return midnight + ofDay - this.offset(guess);
    };
    if (year) return moment(Date.UTC(year, month - 1, day) / 1000);
    const today = Math.floor((now + this.offset(now)) / DAY) * DAY;
    const options = [0, -DAY, DAY].map((shift) => moment(today + shift));
    return options.find((t) => t >= first - 60 && t <= last) ?? options[0];
  }
}
