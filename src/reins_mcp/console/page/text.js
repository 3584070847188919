// Everything from the agent or the robot reaches the page through `write`, and so stays text.

export const find = (selector, within = document) => within.querySelector(selector);

// Control and formatting characters could hide or reorder the words that a person approves.
const HIDDEN = /[^\P{C}\n]/gu;

export function write(element, text) {
  const shown = String(text).replace(HIDDEN, (char) => `\\u{${char.codePointAt(0).toString(16)}}`);
  if (element.textContent !== shown) element.textContent = shown;
  return element;
}

export function make(tag, className, text = "") {
  return write(Object.assign(document.createElement(tag), { className }), text);
}

export function shape(parent, tag, attributes, text = "") {
  const element = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return write(element, text);
}

export function minutes(seconds) {
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}

export function words(constant) {
  return constant[0] + constant.slice(1).toLowerCase().replaceAll("_", " ");
}

// Keep one card for each item, so that a card under a finger is never replaced by another.
// Returns whether a card came or went.
export function keep(list, items, keyOf, create, update) {
  const before = new Map([...list.children].map((card) => [card.dataset.key, card]));
  let added = false;
  for (const item of items) {
    let card = before.get(keyOf(item));
    if (!before.delete(keyOf(item))) {
      card = list.appendChild(create(item));
      card.dataset.key = keyOf(item);
      added = true;
    }
    update(card, item);
  }
  before.forEach((card) => card.remove());
  return added || before.size > 0;
}

export const copyOf = (template) => find(template).content.firstElementChild.cloneNode(true);
