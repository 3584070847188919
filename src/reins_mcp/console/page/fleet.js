// Every robot of a fleet in a row, with a stop of its own. The rest of the page shows the one that is chosen.

import { ask } from "./line.js";
import { copyOf, find, keep, write } from "./text.js";

const PERIOD_MS = 1000;
const OVERDUE_MS = 5000;
let isWatching = false;

export function showFleet(robots, stop, choose) {
  const create = ({ name }) => {
    const row = copyOf("#member");
    const button = find(".halt", row);
    write(find(".name", row), name).onclick = () => choose(name);
    button.ariaLabel = `Stop ${name}`;
    button.onpointerdown = () => stop(false, name);
    button.onclick = (event) => event.detail === 0 && stop(false, name);
    return row;
  };
  keep(find("#members"), robots, (robot) => robot.name, create, updateRow);
  find("#fleet").hidden = false;
  write(find("#stop"), "STOP ALL").title = "Stop every robot now (Esc)";
  write(find("#latch"), "Stop and lock all");
  if (!isWatching) watch();
}

function updateRow(row, robot) {
  const standing = [
    [!robot.connected, "bad", "Not connected"],
    [robot.latched, "warn", "Locked"],
    [robot.running.length, "info", robot.running.join(", ")],
    [true, "good", "Connected"],
  ].find(([holds]) => holds);
  write(find(".standing", row), standing[2]).className = `standing chip ${standing[1]}`;
  write(find(".mode", row), `${robot.mode} mode`);
  write(find(".waiting", row), `${robot.waiting} waiting`).hidden = robot.waiting === 0;
  find(".name", row).ariaPressed = robot.chosen;
}

async function watch() {
  isWatching = true;
  for (;;) {
    if (!document.hidden) {
      // An old reading must not pass for the present.
      const overdue = setTimeout(showReadings, OVERDUE_MS, []);
      showReadings((await ask("look", { at: "fleet" })).robots ?? []);
      clearTimeout(overdue);
    }
    await new Promise((resolve) => setTimeout(resolve, PERIOD_MS));
  }
}

function showReadings(robots) {
  for (const row of find("#members").children) {
    const { is_moving: moving, battery } = robots.find(({ name }) => name === row.dataset.key) ?? {};
    const percent = battery?.stale ? null : battery?.percent;
    write(find(".motion", row), { true: "Moving", false: "At rest" }[moving] ?? "Motion unknown");
    write(find(".battery", row), percent == null ? "Battery unknown" : `Battery ${Math.round(percent)}%`);
  }
}
