// A base's course, seen from above with its nose up. The base's x points forward and its y to the left.

import { shape } from "./text.js";

const WIDTH = 560;
const HEIGHT = 320;
const MARGIN_M = 1.4;

export function drawCourse(parent, { path, turn_rad: turn, radius_m: radius, obstacles }) {
  const span = (axis) => [Math.min, Math.max].map((pick) => pick(...path.map((point) => point[axis])));
  const [[back, front], [right, left]] = [span(0), span(1)];
  const room = 2 * (radius + MARGIN_M);
  const scale = Math.min(HEIGHT / (front - back + room), WIDTH / (left - right + room));
  const place = ([x, y]) => [
    WIDTH / 2 - (y - (left + right) / 2) * scale,
    HEIGHT / 2 - (x - (front + back) / 2) * scale,
  ];
  const label = "The path from above, with what the lidar sees";
  const svg = shape(parent, "svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": label });
  const line = (points, more) => shape(svg, "polyline", { points: points.map(place).join(" "), ...more });

  const reach = Math.ceil(WIDTH / scale);
  for (let metre = -reach; metre <= reach; metre++) {
    line([[metre, -reach], [metre, reach]], { class: "grid" });
    line([[-reach, metre], [reach, metre]], { class: "grid" });
  }
  line(path, { class: "swept", "stroke-width": 2 * radius * scale });
  line(path, { class: "path" });
  if (path.length === 1 && turn) line(turnArrow(turn, radius), { class: "path turn" });
  else drawBase(svg, place(path.at(-1)), radius * scale, turn, "base end");
  drawBase(svg, place([0, 0]), radius * scale, 0, "base");
  for (const [cx, cy] of (obstacles ?? []).map(place)) {
    if (cx > 0 && cx < WIDTH && cy > 0 && cy < HEIGHT) shape(svg, "circle", { cx, cy, r: 2.2, class: "echo" });
  }
  const legend = `The robot faces up. Squares are 1 m. ${obstacles ? "Red is what the lidar sees." : "No lidar."}`;
  parent.appendChild(document.createElement("p")).append(legend);
}

function drawBase(svg, [x, y], size, heading, className) {
  const transform = `translate(${x} ${y}) rotate(${(-heading * 180) / Math.PI})`;
  const base = shape(svg, "g", { transform, class: className });
  shape(base, "circle", { r: size });
  const nose = [[0, -0.62], [0.42, 0.42], [0, 0.18], [-0.42, 0.42]];
  shape(base, "polygon", { points: nose.map((corner) => corner.map((part) => part * size)).join(" ") });
}

// A spiral, so that more than a full turn can be told from less, with a head at its end.
function turnArrow(turn, radius) {
  const at = (angle, out = 0) => {
    const distance = radius + 0.16 + (0.1 * Math.abs(angle)) / (2 * Math.PI) + out;
    return [distance * Math.cos(angle), distance * Math.sin(angle)];
  };
  const arc = Array.from({ length: 121 }, (_, step) => at((turn * step) / 120));
  const behind = turn - Math.sign(turn) * 0.2;
  return [...arc, at(behind, 0.06), at(turn), at(behind, -0.06)];
}
