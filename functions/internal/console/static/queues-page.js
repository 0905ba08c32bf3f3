// The page that lists an account's queues.

import { collect, expecting, linkTo, Problem, STATES, totalOf } from "./api.js";
import { button, h, keyedList, link, setText } from "./dom.js";
import { counted, duration, estimate } from "./format.js";
import { field, form, input } from "./forms.js";
import { overview } from "./overview.js";
import { pager } from "./pager.js";
import { createQueue } from "./queue-actions.js";

const PAGE_SIZE = 50;

/** @param {Queue} queue */
function queueRow({ name }) {
  const cells = STATES.map((state) => ({ state, cell: h("td") }));
  const oldest = h("td");
  const heading = h("th", { scope: "row" }, link(linkTo(name), name));
  return {
    element: h("tr", {}, heading, ...cells.map(({ cell }) => cell), oldest),
    /** @param {Queue} queue */
    update({ counts }) {
      for (const { state, cell } of cells) {
        setText(cell, estimate(counts[state], counts.approximate));
        cell.classList.toggle("muted", counts[state] === 0);
      }
      setText(oldest, totalOf(counts) > 0 ? duration(counts.oldest_age_seconds) : "–");
    },
  };
}

/** @param {Queue[]} queues */
function sumOf(queues) {
  /** @type {Counts} */
  const sum = {
    ready: 0,
    leased: 0,
    delayed: 0,
    waiting: 0,
    approximate: queues.some(({ counts }) => counts.approximate),
  };
  for (const { counts } of queues) for (const state of STATES) sum[state] += counts[state];
  return sum;
}

/** Shown in place of the list to a user who may not list queues. */
function openByName() {
  const why = h("p");
  const open = form(
    { verb: "Open", submit: async ({ name }) => location.assign(linkTo(String(name))) },
    why,
    field("Queue", input("name", { required: true, pattern: " *[\\w.\\-]+ *" }), "You can still open one by its name"),
  );
  return { element: h("section", { className: "card narrow", hidden: true }, open.element), why };
}

/** @param {() => void} reload @returns {import("./live.js").Page} */
export function queuesPage(reload) {
  const [counts, byName] = [overview(), openByName()];
  // The chart adds up the queues that are listed, so it starts again with each new list.
  const pages = pager(() => {
    counts.reset();
    reload();
  });
  const [rows, empty] = [h("tbody"), h("p", { className: "empty" })];
  const showRows = keyedList(rows, (/** @type {Queue} */ queue) => queue.name, queueRow);
  const columns = ["Queue", "Ready", "Leased", "Delayed", "Waiting", "Oldest"].map((title) =>
    h("th", { scope: "col" }, title),
  );
  const table = h("table", {}, h("thead", {}, h("tr", {}, ...columns)), rows);
  const listing = h(
    "div",
    { hidden: true },
    counts.element,
    h("section", { className: "card" }, table, empty),
    pages.element,
  );
  const hint = "Filter by name";
  const filter = input("contains", { type: "search", placeholder: hint, ariaLabel: hint, oninput: pages.rewind });
  const actions = h("div", { className: "actions" }, filter, button("New queue", createQueue, "primary"));

  /** @param {Queue[]} queues @param {string} contains @param {boolean} more whether there is a next page */
  function show(queues, contains, more) {
    const size = counted(queues.length, "queue");
    const scope = contains ? `Totals of the ${size} found.` : `Totals of the account's ${size}.`;
    counts.add(sumOf(queues), more || !pages.isFirst() ? `Totals of the ${size} on this page only.` : scope);
    showRows(queues);
    table.hidden = counts.element.hidden = queues.length === 0;
    empty.hidden = queues.length > 0;
    const none = contains
      ? `No queue's name contains “${contains}”.`
      : "No queues yet. Create one here, or from any client.";
    setText(empty, more ? "Nothing found so far. The next page searches on." : none);
  }

  return {
    title: "Queues",
    content: [
      h("div", { className: "heading" }, h("h1", { tabIndex: -1 }, "Queues"), actions),
      listing,
      byName.element,
    ],
    async load() {
      const contains = filter.value.trim();
      const page = await expecting(collect("", { contains }, PAGE_SIZE, pages.cursor()), "forbidden");
      const refused = page instanceof Problem;
      return {
        rows: refused ? 0 : totalOf(sumOf(page.items)),
        show() {
          listing.hidden = filter.hidden = refused;
          byName.element.hidden = !refused;
          if (refused) setText(byName.why, `The queues cannot be listed. ${page.message}`);
          else if (pages.accept(page)) show(page.items, contains, page.cursor !== "");
        },
      };
    },
  };
}
