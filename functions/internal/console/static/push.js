// A queue's push: a card that shows how it is doing, and the dialogs that change it.

import { call, expecting, Problem, pathOf } from "./api.js";
import { button, facts, h, setChildren, setText } from "./dom.js";
import { localTime } from "./format.js";
import { dialog, field, fields, folded, input, select } from "./forms.js";
import { until } from "./message.js";
import { notify } from "./notice.js";

/** @import {Values} from "./forms.js" */
/** @import {Done} from "./queue-actions.js" */

/** @type {[name: string, label: string, hint: string][]} */
const NUMBERS = [
  ["concurrency", "Concurrency", "Requests open at once, from each server"],
  ["timeout_seconds", "Timeout (s)", "The time limit of one request"],
  ["backoff_seconds", "First back-off (s)", "The wait after a message's first failure"],
  ["max_backoff_seconds", "Longest back-off (s)", "The wait grows up to this"],
  ["batch_size", "Batch size", "Messages in one Lambda event"],
];

/** @type {[value: string, label: string][]} */
const FORMATS = [
  ["raw", "One message as the body"],
  ["lambda", "An SQS event for Lambda"],
];

/** Each state borrows the colour of a message's state. */
const STATES = {
  active: { label: "active", colour: "ready" },
  paused: { label: "paused", colour: "leased" },
  "backing-off": { label: "backing off", colour: "delayed" },
  "not-allowed": { label: "not allowed by DIBSQ_PUSH_ALLOW", colour: "delayed" },
};

/** @param {string} queue */
const pushPath = (queue) => `${pathOf(queue)}/push`;

/** @param {Partial<Push>} push */
function pushFields(push) {
  const url = input("url", { type: "url", required: true, value: push.url ?? "", placeholder: "https://" });
  const optional = (/** @type {string} */ name, type = "text") =>
    input(name, { type, value: String(push[name] ?? ""), placeholder: "default" });
  return [
    field("URL", url, "Each message is sent here in a POST. The server's DIBSQ_PUSH_ALLOW must list its origin"),
    field("Format", select("format", FORMATS, push.format ?? "raw")),
    h("label", {}, input("paused", { type: "checkbox", checked: push.paused ?? false }), "Paused"),
    folded(
      "Limits and back-off",
      fields(
        ...NUMBERS.map(([name, label, hint]) => field(label, optional(name, "number"), hint)),
        field("Content type", optional("content_type"), "Of a message that is sent as the body"),
      ),
    ),
  ];
}

/** @param {string} queue @param {Done} done */
export function editPush(queue, done) {
  const submit = (/** @type {Values} */ values) =>
    call("PUT", pushPath(queue), values).then(() => done("Saved the push."));
  const current = expecting(call("GET", pushPath(queue)), "no-push");
  const content = current.then((push) => pushFields(push instanceof Problem ? {} : push));
  dialog(`Push from ${queue}`, { verb: "Save", submit }, content);
}

/** @param {string} queue @param {Done} done */
function removePush(queue, done) {
  const submit = () => call("DELETE", pushPath(queue)).then(() => done("Removed the push."));
  const effect = h("p", {}, "Messages then stay in the queue until a consumer receives them.");
  dialog(`Remove the push from ${queue}?`, { verb: "Remove", danger: true, submit }, [effect]);
}

/** @param {string} queue @param {Done} done */
export function pushCard(queue, done) {
  /** @type {Push | undefined} */
  let push;
  const [badge, retry, list] = [h("span"), h("span", { className: "muted" }), h("dl", { className: "facts" })];
  const secrets = h("pre", { tabIndex: 0 });
  const secretsFold = folded("Signing secret", secrets);
  const pause = button("Pause", () => {
    const paused = !push?.paused;
    call("PUT", pushPath(queue), { paused }).then(
      () => done(paused ? "Paused the push." : "Resumed the push."),
      notify,
    );
  });
  const edit = button("Edit", () => editPush(queue, done));
  const remove = button("Remove", () => removePush(queue, done), "danger");
  const heading = h(
    "div",
    { className: "heading" },
    h("div", { className: "actions" }, h("h2", {}, "Push"), badge, retry),
    h("div", { className: "actions" }, pause, edit, remove),
  );
  const element = h("section", { className: "card push", ariaLabel: "Push", hidden: true }, heading, list, secretsFold);

  function render() {
    element.hidden = !push;
    if (!push) return;
    const { state, retry_at, last_error, last_error_at } = push.status;
    badge.className = `badge ${STATES[state].colour}`;
    setText(badge, STATES[state].label);
    setText(retry, retry_at ? `tries again in ${until(retry_at)}` : "");
    setText(pause, push.paused ? "Resume" : "Pause");
    const rows = facts([
      ["URL", push.url],
      ["Format", push.format],
      ["Concurrency", String(push.concurrency)],
      ["Last failed", last_error_at && localTime(last_error_at)],
      ["Last error", last_error],
    ]);
    setChildren(list, ...rows);
    secretsFold.hidden = !push.secret;
    setText(secrets, [push.secret, push.second_secret].join("\n").trim());
  }

  return {
    element,
    tick: render,
    /** @param {boolean} asked */
    async load(asked) {
      // Most queues have no push, and asking again every few seconds would only fill the server's log.
      if (!asked && !push) return render;
      const found = await expecting(call("GET", pushPath(queue)), "no-push", "forbidden");
      return () => {
        push = found instanceof Problem ? undefined : found;
        render();
      };
    },
  };
}
