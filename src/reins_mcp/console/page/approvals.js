// What waits for the operator's word.

import { drawCourse } from "./course.js";
import { ask } from "./line.js";
import { copyOf, find, keep, minutes, write } from "./text.js";
import { drawTrace } from "./trace.js";

// When the cards move, a press that was meant for one could land on another.
const STEADY_MS = 700;
const canNotify = "Notification" in window;
let steadying;
const waitsForPerson = (ticket) => ticket.needs_person && !ticket.approved && !ticket.outdated;

export function showTickets(tickets, target, report) {
  const create = (ticket) => createCard(ticket, target, report);
  if (keep(find("#tickets"), tickets, (ticket) => ticket.token, create, updateCard)) holdStill();
  const count = tickets.filter(waitsForPerson).length;
  write(find("#waiting"), `${count} waiting`).hidden = count === 0;
  document.title = `${count ? `(${count}) ` : ""}Reins: ${target}`;
}

export function showGrants(grants) {
  const granted = Object.entries(grants).map(([kind, left]) => `all ${kind} (${minutes(left)} left)`);
  find("#grants").hidden = granted.length === 0;
  write(find("#granted"), `Not asking: ${Object.keys(grants).join(", ")}`).hidden = granted.length === 0;
  write(find("#grants span"), `Allowed without asking: ${granted.join(", ")}.`);
}

export function holdStill() {
  // A button that is disabled outright would lose the keyboard's focus.
  const enable = (on) => document.querySelectorAll(".held").forEach((button) => (button.ariaDisabled = !on));
  enable(false);
  clearTimeout(steadying);
  steadying = setTimeout(enable, STEADY_MS, true);
}

function createCard(ticket, target, report) {
  find(".large")?.classList.remove("large");
  const card = copyOf("#ticket");
  const { token } = ticket;
  card.classList.toggle("mission", ticket.tool === "run_mission");
  card.classList.toggle("long", ticket.summary.length > 240);
  const answer = (op, seconds) => async ({ currentTarget }) => {
    if (currentTarget.ariaDisabled === "true") return;
    holdStill();
    report(await ask(op, { token, grant_sec: seconds() }));
  };
  for (const name of ["tool", "token", "summary", "reason"]) write(find(`.${name}`, card), ticket[name]);
  write(find(".grant", card), `Approve all ${ticket.kind}${ticket.robot ? ` of ${ticket.robot}` : ""} for`);
  find(".unasked", card).hidden = ticket.needs_person;
  find(".approve", card).onclick = answer("approve", () => 0);
  find(".grant", card).onclick = answer("approve", () => Number(find("select", card).value));
  card.querySelectorAll(".deny").forEach((button) => (button.onclick = answer("deny", () => 0)));
  ask("preview", { token }).then((preview) => showPreview(card, preview));
  if (waitsForPerson(ticket) && canNotify && Notification.permission === "granted") notify(ticket, target);
  return card;
}

function updateCard(card, ticket) {
  const note = find(".outdated", card);
  if (card.classList.contains("approved") !== ticket.approved || note.hidden === ticket.outdated) holdStill();
  card.classList.toggle("approved", ticket.approved);
  note.hidden = !ticket.outdated;
  find(".starts", card).hidden = ticket.outdated;
  find(".approve", card).hidden = ticket.outdated || !ticket.needs_person;
  find(".granting", card).hidden = ticket.outdated || !ticket.grantable;
  write(find(".expiry", card), `expires in ${minutes(ticket.expires_in_sec)}`);
}

function showPreview(card, { picture, course, trace, arguments: given }) {
  const frame = find(".preview", card);
  if (picture) {
    const image = Object.assign(new Image(), { src: picture, alt: "What will happen" });
    image.onload = () => {
      if (image.naturalWidth > 2 * image.naturalHeight) Object.assign(frame, { className: "preview wide", tabIndex: 0 });
      holdStill();
    };
    frame.append(image);
  }
  if (course) drawCourse(frame, course);
  if (trace) drawTrace(frame, trace);
  write(find("pre", card), JSON.stringify(given ?? {}, null, 2));
  holdStill();
}

function notify({ summary, token }, target) {
  try {
    const notice = new Notification(`Approval needed on ${target}`, { body: summary, tag: token });
    notice.onclick = () => window.focus();
  } catch {
    navigator.vibrate?.(300); // Phones notify only from a service worker.
  }
}

find("#waiting").onclick = () => {
  find(".ticket:not(.approved):has(.approve:not([hidden]))")?.scrollIntoView({ block: "center" });
  holdStill();
};

const offer = find("#notify");
offer.hidden = !canNotify || Notification.permission !== "default";
offer.onclick = async () => (offer.hidden = (await Notification.requestPermission()) !== "default");
