// Builds the page. A string only ever becomes a text node or an attribute's value.

// Characters that would hide or reorder the text round them.
const unsafe = /(?![\n\t])\p{Cc}|[\u202a-\u202e\u2066-\u2069]/gu;

/** Spells out what a reader could not otherwise see. @param {string} text */
export function visible(text) {
  return text.replaceAll("\r\n", "\n").replace(unsafe, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** @param {Child} child @returns {(Node | string)[]} */
function nodes(child) {
  if (Array.isArray(child)) return child.flatMap(nodes);
  if (typeof child === "string") return [visible(child)];
  return child ? [child] : [];
}

/**
 * Makes an element from a name such as "div.card.wide".
 * @param {string} name
 * @param {Record<string, string | boolean | undefined | ((event: any) => unknown)>} [attributes] a function is a listener
 * @param {Child[]} children
 */
export function el(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes.filter(Boolean));
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(key, value);
    else if (value) element.setAttribute(key, value === true ? "" : visible(value));
  }
  element.append(...nodes(children));
  return element;
}

/** @param {Element} element @param {Child[]} children */
export function fill(element, ...children) {
  element.replaceChildren(...nodes(children));
}

/** @param {string} tag @param {Record<string, string | number | undefined>} attributes @param {(Node | string)[]} children */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [key, value] of Object.entries(attributes)) if (value !== undefined) element.setAttribute(key, String(value));
  element.append(...children);
  return element;
}

/** Sets recorded text apart, so that its direction cannot disturb what is round it. @param {string | undefined} text */
export const recorded = (text) => el("bdi", {}, text);
