// Previous and Next buttons for a list that is read by cursor.

import { button, h } from "./dom.js";
import { notify } from "./notice.js";

/** @param {() => void} reload */
export function pager(reload) {
  /** The cursors of the pages up to the one that is shown, and up to the one that is being loaded. */
  let [shown, wanted] = /** @type {[string[], string[]]} */ ([[], []]);
  let following = "";
  /** @param {string[]} trail */
  const turnTo = (trail) => {
    wanted = trail;
    reload();
  };
  const previous = button("Previous page", () => turnTo(shown.slice(0, -1)));
  const next = button("Next page", () => turnTo([...shown, following]));
  const element = h("nav", { className: "pager", ariaLabel: "Pages", hidden: true }, previous, next);
  return {
    element,
    cursor: () => wanted.at(-1) ?? "",
    isFirst: () => wanted.length === 0,
    rewind: () => turnTo([]),
    /**
     * Takes note of a loaded page, and reports whether to show it. A page past the end is replaced by the first.
     * @param {{items: unknown[], cursor: string}} page
     */
    accept({ items, cursor }) {
      if (items.length === 0 && cursor === "" && wanted.length > 0) {
        notify("There is nothing further on, so this is the first page again.");
        turnTo([]);
        return false;
      }
      [shown, following] = [wanted, cursor];
      previous.disabled = shown.length === 0;
      next.disabled = following === "";
      element.hidden = previous.disabled && next.disabled;
      return true;
    },
  };
}
