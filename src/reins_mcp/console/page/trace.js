// A waveform against time, on an axis that includes zero.

import { make, shape } from "./text.js";

const [WIDTH, HEIGHT] = [560, 220];
const [LEFT, RIGHT, TOP, BOTTOM] = [70, 530, 22, 184];

export function drawTrace(parent, { label, unit, before, duration_sec: duration, points: sent }) {
  // The present value leads in, so that a step shows as a jump.
  const first = before == null ? 0 : -duration / 10;
  const points = before == null ? sent : [[first, before], [0, before], ...sent];
  const [low, high] = [Math.min, Math.max].map((pick) => pick(0, ...points.map(([, value]) => value)));
  const x = (time) => LEFT + ((RIGHT - LEFT) * (time - first)) / (duration - first);
  const y = (value) => BOTTOM - ((BOTTOM - TOP) * (value - low)) / (high - low || 1);
  const svg = shape(parent, "svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "The waveform" });
  const line = (along, className) =>
    shape(svg, "polyline", { points: along.map(([time, value]) => [x(time), y(value)]).join(" "), class: className });
  const figure = (number) => Number(number.toPrecision(3));

  for (const value of new Set([low, 0, high])) {
    line([[first, value], [duration, value]], "grid");
    // Zero's figure gives way where it would overlap another.
    if (value === low || value === high || Math.min(y(0) - TOP, BOTTOM - y(0)) > 18) {
      shape(svg, "text", { x: LEFT - 10, y: y(value) + 5, "text-anchor": "end" }, figure(value));
    }
  }
  for (const time of [0, 0.25, 0.5, 0.75, 1].map((part) => part * duration)) {
    line([[time, low], [time, high]], "grid");
    shape(svg, "text", { x: x(time), y: BOTTOM + 24, "text-anchor": "middle" }, `${figure(time)} s`);
  }
  line(points, "path wave");
  const now = before == null ? "Its present value is not known" : `It is ${figure(before)} now`;
  const start = `${now}, and goes to ${figure(sent[0][1])} at once.`;
  parent.append(make("p", "", `What is asked of ${label}${unit ? `, in ${unit}` : ""}. ${start}`));
}
