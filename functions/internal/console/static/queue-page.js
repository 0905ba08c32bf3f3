// The page of one queue: its counts, what can be done to it, its push and its messages.

import { call, expecting, linkTo, Problem, pathOf, poisonOf, totalOf } from "./api.js";
import { button, h, link, setChildren } from "./dom.js";
import { counted, duration } from "./format.js";
import { redrive } from "./message-actions.js";
import { messageList } from "./message-list.js";
import { notify } from "./notice.js";
import { overview } from "./overview.js";
import { editPush, pushCard } from "./push.js";
import { deleteQueue, editSettings, purge, send } from "./queue-actions.js";

/** @import {Child} from "./dom.js" */

const MAX_SOURCES = 10;

/**
 * Finds the queues that send their dead letters to this one, and whether its default dead-letter queue exists.
 * Rejected messages go there even if the queue has no dead-letter policy.
 * @param {string} name
 * @returns {Promise<{sources: string[], hasPoison: boolean}>}
 */
async function findRelatives(name) {
  const [sources, poison] = await Promise.all([
    expecting(call("GET", `${pathOf(name)}/sources?limit=${MAX_SOURCES}`), "forbidden"),
    expecting(call("GET", `${pathOf(poisonOf(name))}/messages?limit=1`), "forbidden", "invalid", "no-queue"),
  ]);
  return { sources: sources instanceof Problem ? [] : sources.queues, hasPoison: !(poison instanceof Problem) };
}

/** @param {Queue} queue @param {boolean} hasPoison @returns {Child[]} */
function policyOf({ name, settings }, hasPoison) {
  const retention = settings.retention_seconds < 0 ? "for ever" : duration(settings.retention_seconds);
  const times = `Lease ${duration(settings.lease_seconds)} · retention ${retention}`;
  const target = settings.dead_letter_queue || (hasPoison && poisonOf(name));
  if (!target) return [times];
  const when = settings.max_receives > 0 ? `after ${counted(settings.max_receives, "receive")}` : "when rejected";
  return [times, " · to ", link(linkTo(target), target), ` ${when}`];
}

/** @param {string[]} sources @returns {Child[]} */
const sourcesOf = (sources) =>
  sources.flatMap((name, i) => [i === 0 ? "Holds dead letters from " : ", ", link(linkTo(name), name)]);

/** @param {string} name @param {URLSearchParams} filters @param {() => void} reload @returns {import("./live.js").Page} */
export function queuePage(name, filters, reload) {
  const done = (/** @type {string} */ outcome) => {
    notify(outcome);
    reload();
  };
  const [counts, push, messages] = [overview(), pushCard(name, done), messageList(name, filters, reload, done)];
  const [policy, sources] = [h("p", { className: "muted" }), h("p", { className: "muted" })];
  const redriveAll = button("Redrive", () => redrive(name, undefined, done));
  const setUpPush = button("Set up push", () => editPush(name, done));
  const actions = h(
    "div",
    { className: "actions", hidden: true },
    button("Send", () => send(name, done), "primary"),
    button("Settings", () => editSettings(name, done)),
    setUpPush,
    redriveAll,
    button("Purge", () => purge(name, done), "danger"),
    button("Delete", () => deleteQueue(name), "danger"),
  );
  const cards = h("div", { hidden: true }, counts.element, push.element, ...messages.content);
  /** @type {Awaited<ReturnType<typeof findRelatives>>} */
  let relatives = { sources: [], hasPoison: false };

  /** @param {Queue | Problem} queue */
  function show(queue) {
    const refused = queue instanceof Problem;
    counts.element.hidden = refused;
    if (!refused) counts.add(queue.counts);
    const about = refused
      ? [`Its counts and settings cannot be shown. ${queue.message}`]
      : policyOf(queue, relatives.hasPoison);
    setChildren(policy, ...about);

    const origins = [...new Set([...relatives.sources, ...messages.origins()])];
    setChildren(sources, ...sourcesOf(origins));
    // Azure Functions moves failed messages to "-poison" by itself, and leaves no origin on them.
    redriveAll.hidden = origins.length === 0 && !name.endsWith("-poison");
    messages.offerRedrive(!redriveAll.hidden);
    setUpPush.hidden = !push.element.hidden;
    actions.hidden = cards.hidden = false;
  }

  return {
    title: name,
    content: [
      link("#/", "← All queues"),
      h("div", { className: "heading" }, h("div", {}, h("h1", { tabIndex: -1 }, name), policy, sources), actions),
      cards,
    ],
    async load(asked) {
      // Each part needs a right of its own, and one that is refused leaves the others working.
      const [queue, page, showPush, found] = await Promise.all([
        expecting(/** @type {Promise<Queue>} */ (call("GET", pathOf(name))), "forbidden"),
        messages.load(asked),
        push.load(asked),
        asked ? findRelatives(name) : relatives,
      ]);
      return {
        rows: page.rows + (queue instanceof Problem ? 0 : totalOf(queue.counts)),
        show() {
          relatives = found;
          page.show();
          showPush();
          show(queue);
        },
      };
    },
    tick() {
      messages.tick();
      push.tick();
    },
  };
}
