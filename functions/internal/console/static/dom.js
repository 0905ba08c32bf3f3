// Building and updating elements. Strings only ever become text nodes.

/** @typedef {Node | string | false | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter((child) => child !== false && child !== undefined));
  return element;
}

/** @param {string} label @param {() => void} onclick */
export const button = (label, onclick, className = "") => h("button", { type: "button", className, onclick }, label);

/** @param {string} href @param {Child[]} children */
export const link = (href, ...children) => h("a", { href }, ...children);

/** Terms and their values, without those that have no value. @param {[term: string, ...value: Child[]][]} rows */
export const facts = (rows) =>
  rows.filter(([, value]) => value).map(([term, ...value]) => h("div", {}, h("dt", {}, term), h("dd", {}, ...value)));

/**
 * Gives parent new children, unless they look the same as those it has. That keeps the focus and any selected text.
 * @param {HTMLElement} parent
 * @param {Child[]} children
 */
export function setChildren(parent, ...children) {
  const next = h("div", {}, ...children);
  if (next.innerHTML !== parent.innerHTML) parent.replaceChildren(...next.childNodes);
}

/** Leaves unchanged text alone, so that a selection in it survives. @param {Node} node @param {string} text */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/**
 * Returns a function that shows a list in parent. Each item keeps its element, and with it its focus and open state.
 * @template Item
 * @param {HTMLElement} parent
 * @param {(item: Item) => string} keyOf
 * @param {(item: Item) => {element: HTMLElement, update: (item: Item) => void}} create
 */
export function keyedList(parent, keyOf, create) {
  /** @type {Map<string, ReturnType<typeof create>>} */
  const rows = new Map();
  return (/** @type {Item[]} */ items) => {
    const keys = new Set(items.map(keyOf));
    for (const [key, row] of rows) {
      if (keys.has(key)) continue;
      row.element.remove();
      rows.delete(key);
    }
    for (const [i, item] of items.entries()) {
      const row = rows.get(keyOf(item)) ?? create(item);
      rows.set(keyOf(item), row);
      row.update(item);
      if (parent.children[i] !== row.element) parent.insertBefore(row.element, parent.children[i] ?? null);
    }
  };
}
