// The running commands and the audit trail.

import { explain } from "./explanation.js";
import { copyOf, find, keep, make, words, write } from "./text.js";

export function showCommands(commands) {
  const update = (card, command) => {
    write(find(".tool", card), command.tool);
    write(find(".summary", card), [command.robots.join(", "), command.summary].filter(Boolean).join(": "));
    write(find(".state", card), `${command.message ?? words(command.state)} · ${Math.round(100 * command.progress)}%`);
    find("progress", card).value = command.progress;
  };
  keep(find("#commands"), commands, (command) => command.command_id, () => copyOf("#command"), update);
  write(find("#running"), `Running: ${commands.map(({ tool }) => tool).join(", ")}`).hidden = commands.length === 0;
}

export function showComponents(components) {
  const label = ({ name, kind }) => (name === kind ? name : `${name} (${kind})`);
  find("#components").replaceChildren(...components.map((each) => make("span", "chip", label(each))));
}

// Rows are kept, and so is the reader's place among them.
export function showTrail(entries) {
  const list = find("#trail");
  const anchor = list.scrollTop > 0 && [...list.children].find((row) => row.offsetTop >= list.scrollTop);
  const before = anchor?.offsetTop;
  const old = new Map([...list.children].map((row) => [row.dataset.key, row]));
  const summaries = new Map(entries.filter(({ event }) => event === "intent").map((e) => [e.command_id, e.summary]));
  for (const [key, entry] of new Map(entries.map((entry) => [JSON.stringify(entry), entry]))) {
    if (old.delete(key)) continue;
    list.prepend(createRow(entry, (entry.command_id && summaries.get(entry.command_id)) ?? entry.command_id));
    list.firstChild.dataset.key = key;
  }
  old.forEach((row) => row.remove());
  if (anchor?.isConnected) list.scrollTop += anchor.offsetTop - before;
}

function createRow(entry, command) {
  const [tone, label, text] = tell(entry, command);
  const row = make("li", "");
  const time = new Date(entry.time).toLocaleTimeString([], { hourCycle: "h23" });
  row.append(make("time", "", time), make("span", `chip ${tone}`, label), make("span", "what", text));
  if (entry.recording_id) {
    const link = make("button", "timeline", "Timeline");
    link.onclick = () => explain(entry.recording_id);
    row.lastChild.append(" ", link);
  }
  return row;
}

const ALLOWED_BY = { mode: "the mode", grant: "a grant", token: "its token", form: "a person" };

// An entry as its tone, its label and a sentence. `command` is the summary of the command that it is about.
function tell(entry, command) {
  const { tool, error, by, token, summary, kind } = entry;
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
      return ["good", "Approved", `${token}, by ${ALLOWED_BY[by] ?? by}${grant}: ${summary}`];
    }
    case "denied":
      return ["bad", "Denied", `${token}, by ${by}: ${summary}`];
    case "revocation":
      return ["", "Revoked", `${kind ? `The grant for all ${kind}` : "Every grant"}, by ${by}.`];
    case "expiry":
      return ["", "Ended", kind ? `The grant for all ${kind}.` : `${token}, unused: ${summary}`];
    case "cancel":
      return ["warn", "Cancel", `By ${by}: ${command}`];
    case "target":
      return ["info", "Changed", `To ${entry.next.target} in ${entry.next.mode} mode.`];
    case "zone":
      return ["", "Zone", `${entry.name} was set.`];
    case "stop_confirmed":
      return ["good", "At rest", `After an earlier stop, ${entry.component} was measured at rest.`];
    case "step":
      return [error ? "bad" : "good", "Step ended", error ?? entry.summary];
    case "outcome":
      return [error ? "bad" : "good", words(entry.state), error ? `${tool}: ${error}` : tool];
    case "stop":
    case "emergency_stop": {
      const rest = { true: "Measured at rest.", false: "STILL MOVING." }[entry.stopped] ?? "Rest not measured.";
      const doubt = entry.errors?.length ? ` IT MAY NOT HAVE REACHED THE ROBOT. ${entry.errors[0]}` : "";
      return ["bad", entry.event === "stop" ? "Stop" : "Locked", `By ${by}.${doubt} ${rest}`];
    }
    default:
      return ["", words(entry.event.toUpperCase()), summary ?? tool ?? command ?? ""];
  }
}
