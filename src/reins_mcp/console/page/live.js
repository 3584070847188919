// The robot's state, camera and map. Nothing is asked of the robot while the page is hidden.

import { ask } from "./line.js";
import { find, write } from "./text.js";

const PERIOD_MS = { state: 400, camera: 250, map: 1000 };
const MISSING_MS = 5000;
const OVERDUE_MS = 3000;
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
let choices = 0;

// Another robot was chosen. What is on the page, or on its way there, is the last one's.
export function forget() {
  choices += 1;
  showState({});
  for (const view of ["#camera", "#map"]) showPicture({ success: true, topic: "Looking…" }, find(view));
}

export async function watch(view) {
  const panel = find(`#${view}`);
  for (;;) {
    const began = performance.now();
    let period = PERIOD_MS[view];
    if (!document.hidden) {
      // An old picture must not pass for the present.
      const overdue = setTimeout(() => {
        panel.classList.add("stale");
        if (view === "state") showMotion(null);
      }, OVERDUE_MS);
      const asked = choices;
      const answer = await ask("look", { at: view });
      clearTimeout(overdue);
      if (asked !== choices) continue;
      panel.classList.toggle("stale", !answer.success || answer.stale === true);
      (view === "state" ? showState : showPicture)(answer, panel);
      if (answer.error_code === "CAPABILITY_UNAVAILABLE") period = MISSING_MS;
    }
    // Resting as long as the look took leaves a slow machine time for the robot.
    const took = performance.now() - began;
    await sleep(Math.max(period - took, Math.min(took, MISSING_MS)));
  }
}

function showState(state) {
  const known = state.success && !state.stale ? state : {};
  const figure = (value, digits) => (Number(value.toFixed(digits)) || 0).toFixed(digits);
  const show = (id, value, format) => write(find(id), value == null ? "unknown" : format(value));
  const speed = known.linear_velocity_mps;
  showMotion(speed == null ? null : known.is_moving);
  show("#speed", speed, () => `${figure(Math.hypot(speed, known.lateral_velocity_mps ?? 0), 2)} m/s`);
  show("#turning", known.angular_velocity_rps, (rate) => `${figure(rate, 2)} rad/s`);
  show("#position", known.pose, ({ x, y }) => `${figure(x, 2)}, ${figure(y, 2)} m`);
  write(find("#frame"), known.pose ? `Position (${known.pose.frame})` : "Position");
  show("#battery", known.battery?.stale ? null : known.battery?.percent, (charge) => `${figure(charge, 0)}%`);
}

export function showMotion(isMoving) {
  const text = { true: "Base moving", false: "Base at rest" }[isMoving] ?? "Motion unknown";
  write(find("#motion"), text).className = isMoving ? "chip bad" : "chip";
}

function showPicture(answer, panel) {
  const image = find("img", panel);
  if (answer.picture) image.src = answer.picture;
  image.hidden = !answer.picture;
  write(find("span", panel), caption(answer));
}

function caption({ success, error, error_code: code, topic, stale, data_age_sec: age, warnings = [] }) {
  if (!success) return code === "CAPABILITY_UNAVAILABLE" ? "None found" : error;
  return [stale ? `${topic}, ${Math.round(age)} s old` : topic, ...warnings].join("\n");
}
