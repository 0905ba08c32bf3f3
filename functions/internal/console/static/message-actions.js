// What an operator can do to one message or to several, each in a dialog.

import { call, expecting, Problem, pathOf, query } from "./api.js";
import { h } from "./dom.js";
import { counted } from "./format.js";
import { dialog, field, input } from "./forms.js";

/** @import {Values} from "./forms.js" */
/** @import {Done} from "./queue-actions.js" */
/** @typedef {(queue: string, ids: string[], done: Done) => void} MessageAction */

/**
 * Makes an action that calls the API once for each message. If some calls fail, submitting again repeats only those.
 * @param {{verb: string, past: string, method: string, suffix: string, effect: string, danger: boolean}} kind
 * @returns {MessageAction}
 */
function oneByOne({ verb, past, method, suffix, effect, danger }) {
  return (queue, ids, done) => {
    const left = new Set(ids);
    let gone = 0;
    const progress = () => `${past} ${counted(ids.length - left.size - gone, "message")}.`;
    const stop = (/** @type {string} */ why) => new Error(left.size < ids.length ? `${progress()} ${why}` : why);

    const submit = async (/** @type {Values} */ { force }) => {
      for (const id of left) {
        const reply = call(method, pathOf(queue, id) + suffix + query({ force: force ? "true" : "" }));
        const outcome = await expecting(reply, "leased", "no-message").catch(({ message }) =>
          Promise.reject(stop(message)),
        );
        const code = outcome instanceof Problem ? outcome.code : "";
        if (code === "no-message") gone++;
        if (code !== "leased") left.delete(id);
      }
      if (left.size > 0) throw stop(`A worker holds ${counted(left.size, "message")}. Tick the box to go on anyway.`);
      done(gone > 0 ? `${progress()} ${counted(gone, "message")} had already gone.` : progress());
    };
    const force = input("force", { type: "checkbox" });
    dialog(`${verb} ${counted(ids.length, "message")}?`, { verb, danger, submit }, [
      h("p", {}, effect),
      h("label", {}, force, "Even if a worker holds it. That worker's job may still be running."),
    ]);
  };
}

export const deleteMessages = oneByOne({
  verb: "Delete",
  past: "Deleted",
  method: "DELETE",
  suffix: "",
  effect: "A deleted message is gone for good. The next one in its group can then be delivered.",
  danger: true,
});

export const releaseMessages = oneByOne({
  verb: "Release",
  past: "Released",
  method: "POST",
  suffix: "/release",
  effect: "Its delay or lease ends now, and its receipt stops working. It still waits for older messages in its group.",
  danger: false,
});

/**
 * @param {string} queue
 * @param {string[] | undefined} ids undefined for all the queue's messages
 * @param {Done} done
 */
export function redrive(queue, ids, done) {
  let moved = 0;
  const progress = () => `Moved ${counted(moved, "message")}.`;
  const submit = async (/** @type {Values} */ { to }) => {
    let [skipped, cursor] = [0, undefined];
    do {
      /** @type {{moved: number, skipped: number, cursor?: any}} */
      const page = await call("POST", `${pathOf(queue)}/redrive`, { to, ids, cursor }).catch((failure) => {
        throw moved > 0 ? new Error(`${progress()} ${failure.message}`) : failure;
      });
      [moved, skipped, cursor] = [moved + page.moved, skipped + page.skipped, page.cursor];
    } while (cursor);
    const left = ` Left ${counted(skipped, "message")}: hidden, just arrived, or with no queue to go back to.`;
    done(skipped > 0 ? progress() + left : progress());
  };
  dialog(ids ? `Redrive ${counted(ids.length, "message")}` : `Redrive all of ${queue}`, { verb: "Redrive", submit }, [
    h("p", {}, "A dead letter goes back to the queue that it came from, with a fresh receive count."),
    field("Or move to", input("to", { placeholder: "a queue's name" })),
  ]);
}
