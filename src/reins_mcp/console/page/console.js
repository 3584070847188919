// The page as a whole: which robot this is, whether Reins can be heard, and STOP.

import { showCommands, showComponents, showTrail } from "./activity.js";
import { holdStill, showGrants, showTickets } from "./approvals.js";
import { showFleet } from "./fleet.js";
import { ask, connect } from "./line.js";
import { forget, showMotion, watch } from "./live.js";
import { find, write } from "./text.js";

const HARDWARE = "Use the robot's hardware stop.";
const LOST = {
  silent: `Reins is not answering, so this page is out of date and STOP may not work. ${HARDWARE}`,
  gone: `Reins has ended or cannot be reached, so STOP does not work here. ${HARDWARE}`,
  refused: "This link is used or expired. Run reins-mcp console for a new one.",
};
const MODES = {
  readonly: ["", "Read only"],
  sim: ["info", "Sim mode: runs without asking"],
  unpowered: ["info", "Unpowered mode: no motion"],
  real: ["warn", "Real mode: writes need approval"],
};
const SELF_CONFIRMED = ["bad", "Real mode: the agent confirms its own writes"];
const GOOD_NEWS_MS = 8000;
const NOTE_MS = 20000;
let robot = null;
let tickets = [];
let fading;
let stoppedLast;

function chip(id, tone, text) {
  Object.assign(write(find(id), text), { className: `chip ${tone}`, hidden: false });
}

// What is said of a stop that was not measured stays until the person dismisses it.
function announce(tone, text = "", lifeMs = 0) {
  clearTimeout(fading);
  Object.assign(write(find("#outcome"), text), { className: `banner ${tone}`, hidden: !text });
  fading = lifeMs ? setTimeout(announce, lifeMs, "") : undefined;
  holdStill();
}

function reportFailure(answer) {
  if (!answer.success) announce("warn", `${answer.error} ${answer.remediation ?? ""}`, NOTE_MS);
}

// In a fleet, a stop with no name goes to every robot.
async function stop(latch, name) {
  const who = robot?.name ? `${name ?? "All robots"}: ` : "";
  announce("warn", `${who}Stopping…`);
  const answer = await ask("stop", { latch, robot: name });
  stoppedLast = name;
  const unmeasured = answer.robots?.filter((each) => !each.stopped).map((each) => each.name).join(", ") ?? "the robot";
  if (!answer.success) announce("bad", `NOT KNOWN TO HAVE STOPPED. ${answer.error} ${HARDWARE}`);
  else if (answer.stopped) announce("good", `${who}Stopped, and measured at rest.`, GOOD_NEWS_MS);
  else announce("warn", `The stop was sent, but nothing measures whether ${unmeasured} is at rest. Look at it.`);
}

function onOverview(changed) {
  if (changed.robot) {
    const differs = (...keys) => robot && keys.some((key) => robot[key] !== changed.robot[key]);
    if (differs("name", "target", "mode")) forget();
    if (differs("target", "mode") && fading) announce("");
    if (!robot) ["state", "camera", "map"].forEach(watch);
    robot = changed.robot;
    write(find("#target"), robot.name ? `${robot.name} (${robot.target})` : robot.target);
    write(find("#chosen"), robot.name || "Robot");
    write(find("#whose"), `The emergency stop${robot.name ? ` of ${robot.name}` : ""} is locked.`);
    write(find("#audit-path"), `In full: ${robot.audit_path}`);
    chip("#mode", ...(robot.mode === "real" && robot.confirms_itself ? SELF_CONFIRMED : MODES[robot.mode]));
    find("#latched").hidden = !robot.latched;
    holdStill();
  }
  if (robot.connected) chip("#link", "good", robot.simulated ? "Simulator connected" : "Robot connected");
  else chip("#link", "bad", "No robot connected");
  if (changed.undelivered) {
    const text = `THE STOP HAS NOT REACHED ${changed.undelivered.join(", ")}. ${HARDWARE}`;
    write(find("#undelivered"), text).hidden = changed.undelivered.length === 0;
    holdStill();
  }
  if (changed.fleet) showFleet(changed.fleet, stop, (name) => ask("choose", { robot: name }));
  if (changed.components) showComponents(changed.components);
  tickets = changed.tickets ?? tickets;
  showTickets(tickets, robot.name ? "the fleet" : robot.target, reportFailure);
  if (changed.grants) showGrants(changed.grants);
  if (changed.commands) showCommands(changed.commands);
  if (changed.trail) showTrail(changed.trail);
  // "Stopped" must not stand on the page while something new runs.
  const runsAgain = changed.commands?.some(({ robots }) => !stoppedLast || robots.includes(stoppedLast));
  if (runsAgain && find("#outcome").matches(".good")) announce("");
}

function onStanding(standing) {
  const isLost = standing !== "heard";
  write(find("#lost"), LOST[standing] ?? "").hidden = !isLost;
  find("main").inert = isLost;
  find("#glance").hidden = isLost;
  if (isLost) {
    chip("#link", "bad", "Console offline");
    showMotion(null);
    document.title = "Reins: offline";
  }
}

// The press stops it, not the release: a finger that slides off the button has still asked for a stop.
find("#stop").onpointerdown = () => stop(false);
find("#stop").onclick = (event) => event.detail === 0 && stop(false);
addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || event.repeat) return;
  stop(false);
  find(".large")?.classList.remove("large");
});
find("#latch").onclick = () => stop(true);
find("#revoke").onclick = async () => reportFailure(await ask("revoke"));
find("#release").onclick = async () => {
  const { name } = robot;
  if (confirm(`Release the emergency stop? The agent can then command ${name || "the robot"} again.`)) {
    reportFailure(await ask("release", { robot: name }));
  }
};
find("main").onclick = ({ target }) => {
  // A tap that shrinks a picture must not go on to the button beneath.
  if (target.closest(".view img, .preview img, .preview svg")?.classList.toggle("large") === false) holdStill();
};
find("#outcome").onclick = () => announce("");

// A fixed bar belongs to the whole page, so a pinch would push STOP out of sight.
visualViewport.onresize = visualViewport.onscroll = () => {
  const { offsetLeft, offsetTop, height, scale } = visualViewport;
  const bar = find(".stops");
  bar.style.transform = "";
  if (scale <= 1 || getComputedStyle(bar).position !== "fixed") return;
  const rise = offsetTop + height - bar.offsetTop - bar.offsetHeight;
  bar.style.transform = `translate(${offsetLeft}px, ${rise}px) scale(${1 / scale})`;
};

connect(onOverview, onStanding);
