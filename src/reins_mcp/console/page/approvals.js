// What waits for the operator's word.

import { drawCourse } from "./course.js";
import { ask } from "./line.js";
import { copyOf, find, keep, minutes, write } from "./text.js";
import { drawTrace } from "./trace.js";

// When the cards move, a press that was meant for one could land on another.
const STEADY_MS = 700;
const canNotify = "Notification" in window;
let steadying;

export function showTickets(tickets, target, report) {
  const create = (ticket) => createCard(ticket, target, report);
  if (keep(find("#tickets"), tickets, (ticket) => ticket.token, create, updateCard)) holdStill();
  const count = tickets.filter((ticket) => !ticket.approved).length;
  document.title = `${count ? `(${count}) ` : ""}Reins: ${target}`;
}

export function showGrants(grants) {
  const granted = Object.entries(grants).map(([kind, left]) => `all ${kind} (${minutes(left)} left)`);
  find("#grants").hidden = granted.length === 0;
  write(find("#grants span"), `Allowed without asking: ${granted.join(", ")}.`);
}

export function holdStill() {
  const enable = (on) => document.querySelectorAll(".yes").forEach((button) => (button.disabled = !on));
  enable(false);
  clearTimeout(steadying);
  steadying = setTimeout(enable, STEADY_MS, true);
}

function createCard(ticket, target, report) {
  find(".large")?.classList.remove("large");
  const card = copyOf("#ticket");
  const { token } = ticket;
  const answer = async (op, seconds) => report(await ask(op, { token, grant_sec: seconds }));
  for (const name of ["tool", "token", "summary", "reason"]) write(find(`.${name}`, card), ticket[name]);
  write(find(".grant", card), `Approve all ${ticket.kind} for`);
  find(".granting", card).hidden = !ticket.grantable;
  find(".approve", card).onclick = () => answer("approve", 0);
  find(".grant", card).onclick = () => answer("approve", Number(find("select", card).value));
  card.querySelectorAll(".deny").forEach((button) => (button.onclick = () => answer("deny", 0)));
  ask("preview", { token }).then((preview) => showPreview(card, preview));
  if (!ticket.approved && canNotify && Notification.permission === "granted") notify(ticket, target);
  return card;
}

function updateCard(card, ticket) {
  if (card.classList.contains("approved") !== ticket.approved) holdStill();
  card.classList.toggle("approved", ticket.approved);
  write(find(".expiry", card), `expires in ${minutes(ticket.expires_in_sec)}`);
}

function showPreview(card, { picture, course, trace, arguments: given }) {
  const frame = find(".preview", card);
  if (picture) frame.append(Object.assign(new Image(), { src: picture, alt: "What will happen" }));
  else if (trace) drawTrace(frame, trace);
  else if (course) drawCourse(frame, course);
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

const offer = find("#notify");
offer.hidden = !canNotify || Notification.permission !== "default";
offer.onclick = async () => (offer.hidden = (await Notification.requestPermission()) !== "default");
