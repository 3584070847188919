// The page as a whole: which robot this is, whether Reins can be heard, and STOP.

import { showCommands, showTrail } from "./activity.js";
import { holdStill, showGrants, showTickets } from "./approvals.js";
import { ask, connect } from "./line.js";
import { watch } from "./live.js";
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
const GOOD_NEWS_MS = 8000;
let robot = null;
let fading;

function chip(id, tone, text) {
  Object.assign(write(find(id), text), { className: `chip ${tone}`, hidden: false });
}

function announce(tone, text = "") {
  clearTimeout(fading);
  Object.assign(write(find("#outcome"), text), { className: `banner ${tone}`, hidden: !text });
  if (tone === "good") fading = setTimeout(announce, GOOD_NEWS_MS, "");
  holdStill();
}

function reportFailure(answer) {
  if (!answer.success) announce("warn", answer.error);
}

async function stop(latch) {
  announce("warn", "Stopping…");
  const answer = await ask("stop", { latch });
  if (!answer.success) announce("bad", `NOT KNOWN TO HAVE STOPPED. ${answer.error} ${HARDWARE}`);
  else if (answer.stopped) announce("good", "Stopped, and measured at rest.");
  else announce("warn", "The stop was sent, but nothing measures whether the robot is at rest. Look at it.");
}

function onOverview(changed) {
  if (changed.robot) {
    robot = changed.robot;
    write(find("#target"), robot.target);
    write(find("#audit-path"), `In full: ${robot.audit_path}`);
    chip("#mode", ...MODES[robot.mode]);
    find("#latched").hidden = !robot.latched;
    holdStill();
  }
  if (robot.connected) chip("#link", "good", robot.simulated ? "Simulator connected" : "Robot connected");
  else chip("#link", "bad", "No robot connected");
  if (changed.tickets) showTickets(changed.tickets, robot.target, reportFailure);
  if (changed.grants) showGrants(changed.grants);
  if (changed.commands) showCommands(changed.commands);
  if (changed.trail) showTrail(changed.trail);
  // "Stopped" must not stand on the page while something new runs.
  if (changed.commands?.length && find("#outcome").matches(".good")) announce("");
}

function onStanding(standing) {
  const isLost = standing !== "heard";
  write(find("#lost"), LOST[standing] ?? "").hidden = !isLost;
  find("main").inert = isLost;
  if (isLost) chip("#link", "bad", "Console offline");
}

// The press stops it, not the release: a finger that slides off the button has still asked for a stop.
find("#stop").onpointerdown = () => stop(false);
find("#stop").onclick = (event) => event.detail === 0 && stop(false);
addEventListener("keydown", (event) => event.key === "Escape" && !event.repeat && stop(false));
find("#latch").onclick = () => stop(true);
find("#revoke").onclick = async () => reportFailure(await ask("revoke"));
find("#release").onclick = async () => {
  if (confirm("Release the emergency stop? The agent can then command the robot again.")) {
    reportFailure(await ask("release"));
  }
};
find("main").onclick = ({ target }) => {
  // A tap that shrinks a picture must not go on to the button beneath.
  if (target.closest(".view img, .preview img, .preview svg")?.classList.toggle("large") === false) holdStill();
};
find("#outcome").onclick = () => announce("");

connect(onOverview, onStanding);
["state", "camera", "map"].forEach(watch);
