// Helpers that build the page. Text goes in as text nodes and never as markup, since names come from users' files.

const COLOURS = {
  ego: "#2563eb",
  other: "#f08c1a",
  grey: "#64748b",
  red: "#dc2626",
  green: "#16a34a",
  violet: "#9333ea",
};

// Returns an element such as "div.card.table". Children may be nested in arrays, and false or empty ones are left out.
function el(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const {style, ...rest} = properties;
  const node = Object.assign(document.createElement(name), rest);
  node.classList.add(...classes);
  Object.assign(node.style, style);
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const seconds = (time) => `${time.toFixed(2)} s`;
const percent = (share) => `${100 * share}%`;
const fileName = (path) => path.split("/").at(-1);
const badge = (verdict) => el(`span.badge.${verdict}`, {}, verdict);

// The parts of a run's view share values of this class, and are told when one changes.
class Observable {
  constructor(value) {
    this.value = value;
    this.listeners = [];
  }

  set(value) {
    this.value = value;
    for (const listener of this.listeners) listener(value);
  }

  // The listener is called at once too.
  watch(listener) {
    this.listeners.push(listener);
    listener(this.value);
  }
}

// Calls `move` with each pointer event of a drag by the main button, from the press on.
function onDrag(node, move) {
  node.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    getSelection().removeAllRanges(); // The browser would drag a selection, and never tell of the button's release.
    node.setPointerCapture(event.pointerId);
    move(event);
  });
  node.addEventListener("pointermove", (event) => {
    if (node.hasPointerCapture(event.pointerId)) move(event);
  });
}

// Returns the first of 1, 2, 5, 10, ... that is at least `least`.
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  const digit = [1, 2, 5, 10].find((digit) => digit * power >= least * (1 - 1e-9));
  return Number((power * digit).toPrecision(1));
}
