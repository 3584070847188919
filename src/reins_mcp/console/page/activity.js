// The running commands and the audit trail.

import { copyOf, find, keep, make, words, write } from "./text.js";

export function showCommands(commands) {
  const update = (card, command) => {
    write(find(".tool", card), command.tool);
    write(find(".summary", card), command.summary);
    write(find(".state", card), `${command.message ?? words(command.state)} · ${Math.round(100 * command.progress)}%`);
    find("progress", card).value = command.progress;
  };
  keep(find("#commands"), commands, (command) => command.command_id, () => copyOf("#command"), update);
}

export function showTrail(entries) {
  const rows = entries.toReversed().map((entry) => {
    const [tone, label, text] = tell(entry);
    const row = make("li", "");
    const time = new Date(entry.time).toLocaleTimeString([], { hourCycle: "h23" });
    row.append(make("time", "", time), make("span", `chip ${tone}`, label), make("span", "what", text));
    return row;
  });
  find("#trail").replaceChildren(...rows);
}

const ALLOWED_BY = { mode: "the mode", grant: "a grant", token: "its token", form: "a person" };

// An entry as its tone, its label and a sentence.
function tell(entry) {
  const { tool, error, by } = entry;
  switch (entry.decision ?? entry.verdict ?? entry.event) {
    case "intent":
      return ["", "Asked", entry.summary ?? tool];
    case "pending":
      return ["warn", "Waiting", `${tool} needs approval.`];
    case "allowed":
      return ["info", "Started", `${tool}, allowed by ${ALLOWED_BY[by] ?? by}.`];
    case "refused":
      return ["bad", "Refused", `${tool}: ${error}`];
    case "approved": {
      const grant = entry.grant_sec ? `, with its like for ${entry.grant_sec / 60} minutes` : "";
      return ["good", "Approved", `${entry.token}, by ${ALLOWED_BY[by] ?? by}${grant}.`];
    }
    case "denied":
      return ["bad", "Denied", `${entry.token}, by ${by}.`];
    case "revocation":
      return ["", "Revoked", `Every grant, by ${by}.`];
    case "outcome":
      return [error ? "bad" : "good", words(entry.state), error ? `${tool}: ${error}` : tool];
    case "stop":
    case "emergency_stop": {
      const rest = { true: "Measured at rest.", false: "STILL MOVING." }[entry.stopped] ?? "Rest not measured.";
      return ["bad", entry.event === "stop" ? "Stop" : "Locked", `By ${by}. ${rest}`];
    }
    default:
      return ["", words(entry.event.toUpperCase()), entry.summary ?? tool ?? ""];
  }
}
