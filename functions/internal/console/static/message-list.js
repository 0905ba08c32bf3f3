// A queue's messages: a search, a page of results, and actions on those that are selected.

import { call, collect, expecting, linkTo, Problem, pathOf, query, STATES } from "./api.js";
import { button, h, keyedList, link, setChildren, setText } from "./dom.js";
import { counted, number } from "./format.js";
import { input, select } from "./forms.js";
import { messageView } from "./message.js";
import { deleteMessages, redrive, releaseMessages } from "./message-actions.js";
import { pager } from "./pager.js";

/** @import {Child} from "./dom.js" */
/** @import {Done} from "./queue-actions.js" */
/** @import {Loaded} from "./live.js" */
/** @typedef {{contains: string, state: string, group: string}} Filters */

const PAGE_SIZE = 25;
/** A search that read more messages than this is repeated only when the user asks. */
const MAX_LIVE_SCAN = 1000;
const MESSAGE_ID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

/** @param {Filters} initial @param {(filters: Filters) => void} search */
function searchForm(initial, search) {
  const hint = "Text in the body, or an id";
  const text = input("text", { type: "search", value: initial.contains, placeholder: hint, ariaLabel: hint });
  const group = input("group", { type: "search", value: initial.group, placeholder: "Group", ariaLabel: "Group" });
  const states = STATES.map((state) => /** @type {[string, string]} */ ([state, state]));
  const state = select("state", [["", "Any state"], ...states], initial.state);
  const element = h("form", { className: "search", role: "search" }, text, group, state, h("button", {}, "Search"));
  element.onsubmit = (event) => {
    event.preventDefault();
    search({ contains: text.value.trim(), state: state.value, group: group.value });
  };
  state.ariaLabel = "State";
  state.onchange = () => element.requestSubmit();
  for (const box of [text, group]) box.oninput = () => box.value === "" && element.requestSubmit();
  return element;
}

/** Finds a page of messages. Text that is the id of a message finds that one. @param {string} queue @param {Filters} filters */
async function find(queue, filters, cursor = "") {
  if (MESSAGE_ID.test(filters.contains)) {
    const message = await expecting(call("GET", pathOf(queue, filters.contains)), "no-message");
    if (!(message instanceof Problem)) return { items: [message], cursor: "", scanned: 1 };
  }
  return collect(`${pathOf(queue)}/messages`, filters, PAGE_SIZE, cursor);
}

/** Says what holds a group up. @param {string} queue @param {Message[]} group from its start @returns {Child[]} */
function blockage(queue, [first, next]) {
  if (!first || !next || (first.state !== "leased" && first.state !== "delayed")) return [];
  return [
    "This group is blocked by ",
    link(linkTo(queue, first.id), "its first message"),
    `, which is ${first.state}. The rest wait until it is deleted, expires or becomes a dead letter.`,
  ];
}

/** @param {string} queue @param {URLSearchParams} address @param {() => void} reload @param {Done} done */
export function messageList(queue, address, reload, done) {
  const named = (/** @type {string} */ name) => address.get(name) ?? "";
  /** @type {Filters} */
  let filters = { contains: named("contains"), state: named("state"), group: named("group") };
  /** @type {Message[]} */
  let messages = [];
  let scanned = 0;
  /** @type {Set<string>} */
  const selected = new Set();

  const pages = pager(reload);
  const search = searchForm(filters, (wanted) => {
    filters = wanted;
    history.replaceState(null, "", linkTo(queue) + query(filters));
    pages.rewind();
  });

  /** @param {Message[]} some @param {boolean} on */
  const setSelected = (some, on) => {
    for (const { id } of some) selected[on ? "add" : "delete"](id);
    render();
  };
  const all = h("input", { type: "checkbox", onchange: () => setSelected(messages, all.checked) });
  const allLabel = h("span");
  /** @param {string} label @param {import("./message-actions.js").MessageAction} open */
  const onSelected = (label, open, className = "") => {
    const finish = (/** @type {string} */ outcome) => {
      selected.clear();
      done(outcome);
    };
    // The ids go in the order of the list, not of the clicks.
    const ids = () => messages.map(({ id }) => id).filter((id) => selected.has(id));
    const element = button(label, () => selected.size > 0 && open(queue, ids(), finish), className);
    element.ariaLabel = `${label} selected`;
    return element;
  };
  const sendBack = onSelected("Redrive", redrive);
  const tools = [onSelected("Release", releaseMessages), sendBack, onSelected("Delete", deleteMessages, "danger")];
  const actions = h("div", { className: "actions" }, ...tools);
  const toolbar = h("div", { className: "heading toolbar", hidden: true }, h("label", {}, all, allLabel), actions);

  const list = h("ul", { className: "messages" });
  const showRows = keyedList(
    list,
    (/** @type {Message} */ { id }) => id,
    (message) => {
      const box = h("input", { type: "checkbox", onchange: () => setSelected([message], box.checked) });
      box.ariaLabel = `Select message ${message.id}`;
      const view = messageView(queue, message, done);
      return {
        element: h("li", {}, h("label", {}, box), view.element),
        update(current) {
          box.checked = selected.has(current.id);
          view.update(current);
        },
      };
    },
  );
  const [blocked, footnote] = [h("p", { className: "callout" }), h("p", { className: "muted caption" })];
  const empty = h("p", { className: "empty" }, "Loading…");

  function render() {
    // An action must never reach a message that is no longer on the screen.
    for (const id of selected) if (!messages.some((message) => message.id === id)) selected.delete(id);
    showRows(messages);
    toolbar.hidden = messages.length === 0;
    // Buttons that appeared only with a selection would move the rows under the user's finger.
    for (const tool of tools) tool.ariaDisabled = selected.size === 0 ? "true" : null;
    all.checked = selected.size === messages.length;
    all.indeterminate = selected.size > 0 && !all.checked;
    setText(allLabel, selected.size > 0 ? `${number(selected.size)} selected` : "Select all on this page");
  }

  /** @param {boolean} more whether there is a next page @returns {Child[]} */
  function whyEmpty(more) {
    if (more) return ["Nothing found so far. The next page searches on."];
    if (query(filters)) return ["No message matches."];
    return ["No messages here. Send one, or run ", h("code", {}, `dibsq send ${queue} hello`)];
  }

  /** @param {Awaited<ReturnType<typeof find>> | Problem} page */
  function show(page) {
    const refused = page instanceof Problem;
    if (!refused && !pages.accept(page)) return;
    [messages, scanned] = refused ? [[], 0] : [page.items, page.scanned];
    render();
    search.hidden = refused && page.code === "forbidden";
    empty.hidden = messages.length > 0;
    setChildren(empty, ...(refused ? [`The messages cannot be shown. ${page.message}`] : whyEmpty(page.cursor !== "")));
    const showsStartOfGroup = filters.group && !filters.state && !filters.contains && pages.isFirst();
    setChildren(blocked, ...(showsStartOfGroup ? blockage(queue, messages) : []));
    setText(
      footnote,
      scanned > MAX_LIVE_SCAN ? `Searched ${counted(scanned, "message")}. Search again to update this list.` : "",
    );
  }

  return {
    content: [
      h("h2", {}, "Messages"),
      search,
      blocked,
      h("section", { className: "card", ariaLabel: "Messages" }, toolbar, list, empty),
      footnote,
      pages.element,
    ],
    /** The queues that the dead letters on this page came from. */
    origins: () => messages.flatMap(({ origin }) => origin ?? []),
    /** @param {boolean} offered */
    offerRedrive(offered) {
      sendBack.hidden = !offered;
    },
    tick: () => showRows(messages),
    /** @param {boolean} asked @returns {Promise<Loaded>} */
    async load(asked) {
      if (!asked && scanned > MAX_LIVE_SCAN) return { show() {}, rows: 0 };
      const page = await expecting(find(queue, filters, pages.cursor()), "forbidden", "invalid");
      return { show: () => show(page), rows: page instanceof Problem ? 0 : page.scanned };
    },
  };
}
