// Draws the timeline's axis and lanes.

import { pen } from "../core/dom.js";
import { ALARM, FONT, INK, MUTED } from "../core/palette.js";

const [MINUTE, HOUR, DAY] = [60, 3600, 86_400];
const STEPS = [
  ...[0.1, 0.5, 1, 2, 5, 10, 15, 30],
  ...[1, 2, 5, 10, 15, 30].map((minutes) => minutes * MINUTE),
  ...[1, 2, 3, 6, 12].map((hours) => hours * HOUR),
  ...[1, 2, 7, 28, 365, 3650].map((days) => days * DAY),
];
const LABEL_WIDTH = 84; // pixels

const scale = (canvas, [from, to]) => {
  const width = canvas.clientWidth;
  return (t) => Math.min(Math.max(((t - from) / (to - from)) * width, -2), width + 2);
};

// Times above, with the date wherever it changes, and a triangle for each alert.
export function drawAxis(canvas, [from, to], { clock, story }) {
  const [context, x, height] = [pen(canvas), scale(canvas, [from, to]), canvas.clientHeight];
  const wanted = ((to - from) * LABEL_WIDTH) / canvas.clientWidth;
  const step = STEPS.find((one) => one >= wanted) ?? wanted;
  const offset = clock.offset(from);
  let [date, free] = [null, 0];
  for (let n = Math.ceil((from + offset) / step); n * step - offset <= to; n++) {
    const t = n * step - offset;
    Object.assign(context, { fillStyle: "#b9c1c8" }).fillRect(x(t), 2, 1, height);
    if (x(t) < free) continue;
    const isNewDay = clock.date(t) && clock.date(t) !== date;
    const time = clock.time(t, step < 1 ? 0.1 : Math.min(step, MINUTE));
    const text = isNewDay ? `${clock.date(t).slice(0, -5)} ${time}` : time;
    context.font = `${isNewDay ? 700 : 400} 11px ${FONT}`;
    [date, free] = [clock.date(t), x(t) + context.measureText(text).width + 8];
    if (free > canvas.clientWidth) break;
    context.clearRect(x(t) + 1, 0, free - x(t), 15);
    Object.assign(context, { fillStyle: MUTED }).fillText(text, x(t) + 4, 8);
  }
  context.beginPath();
  for (const { start, event } of story.alerts) {
    if (start < from || start > to || story.overturned.has(event.id)) continue;
    context.moveTo(x(start), height);
    context.lineTo(x(start) - 5, height - 9);
    context.lineTo(x(start) + 5, height - 9);
  }
  Object.assign(context, { fillStyle: ALARM }).fill();
}

// Each lane has a strip for each layer. However short a bar is, it gets a pixel.
export function drawLanes(canvas, [from, to], lanes, layers) {
  const [context, x] = [pen(canvas), scale(canvas, [from, to])];
  const strip = canvas.clientHeight / lanes.length / layers.length;
  const places = new Map(lanes.map((lane, index) => [lane.number, index * layers.length]));
  context.font = `600 11px ${FONT}`;
  layers.forEach((bars, depth) => {
    for (const bar of bars) {
      if (bar.end < from || bar.start > to || !places.has(bar.number)) continue;
      const [left, top] = [x(bar.start), (places.get(bar.number) + depth) * strip + 1];
      drawBar(context, bar, left, top, Math.max(x(bar.end) - left, 1.5), strip - 3);
    }
  });
}

function drawBar(context, { colour, text, isFaint, isUnderline, isOwn }, left, top, width, height) {
  context.fillStyle = colour;
  if (isUnderline) return context.fillRect(left, top + height - 5, width, 5);
  if (!isFaint) Object.assign(context, { fillStyle: "#fff" }).fillRect(left, top, width, height);
  context.globalAlpha = isFaint ? 0.2 : text && !isOwn && width > 6 ? 0.55 : 1;
  Object.assign(context, { fillStyle: colour }).fillRect(left, top, width, height);
  context.globalAlpha = 1;
  context.fillStyle = INK;
  if (isOwn) context.fillRect(left, top, 1, height);
  if (text && context.measureText(text).width + 8 < width) {
    context.fillText(text, Math.max(left, 0) + 4, top + height / 2);
  }
}
