// How one message is shown: a summary line, and details with its body and what can be done to it.

import { linkTo, query, serverNow } from "./api.js";
import { button, facts, h, link, setChildren, setText } from "./dom.js";
import { counted, decodeBase64, duration, formatJSON, localTime } from "./format.js";
import { deleteMessages, redrive, releaseMessages } from "./message-actions.js";

/** @import {Done} from "./queue-actions.js" */

/** @type {Record<string, (body: string) => string | undefined>} */
const BODY_VIEWS = { Text: (body) => body, JSON: formatJSON, Base64: decodeBase64 };

const REASONS = { "max-receives": "It reached the queue's limit", rejected: "A consumer rejected it" };

const PREVIEW_LENGTH = 200;

/** @param {string} time */
const ago = (time) => `${duration(Math.max(0, serverNow() - Date.parse(time)) / 1000)} ago`;

/** @param {string} time */
export const until = (time) => duration(Math.max(0, Math.ceil((Date.parse(time) - serverNow()) / 1000)));

/** @param {Message} message */
function timing({ state, visible_at, sent_at, dead_letter }) {
  if (state === "leased") return `lease ends in ${until(visible_at)}`;
  if (state === "delayed") return `visible in ${until(visible_at)}`;
  return dead_letter ? `failed ${ago(dead_letter.at)}` : `sent ${ago(sent_at)}`;
}

/** A dead letter's own count starts again at 0, so the one from before its move is shown. @param {Message} message */
function receives({ receive_count, dead_letter, origin }) {
  if (origin && !dead_letter) return "dead letter";
  return counted(dead_letter?.receive_count ?? receive_count, "receive");
}

/** @param {string} queue @param {Message} message */
function factsOf(queue, message) {
  const { id, group, origin, dead_letter: dead, properties = [] } = message;
  const inGroup = linkTo(queue) + query({ group: group ?? "" });
  return facts([
    ["Id", link(linkTo(queue, id), id)],
    ["Group", group && link(inGroup, group)],
    ["Waiting for", message.state === "waiting" && link(inGroup, "the first message of its group")],
    ["Deduplication id", message.dedup_id],
    ["Priority", String(message.priority)],
    ["Sent", localTime(message.sent_at)],
    ["Expires", localTime(message.expires_at)],
    ["Dead letter from", origin && link(linkTo(origin), origin)],
    ["Reason", dead && `${REASONS[dead.reason]} after ${counted(dead.receive_count, "receive")}`],
    ["Failed", dead && localTime(dead.at)],
    ["Receives here", dead && message.receive_count > 0 && String(message.receive_count)],
    ...properties.map(({ name, value }) => /** @type {[string, string]} */ ([`Property ${name}`, value || "(empty)"])),
  ]);
}

/** The body with a choice of views. It opens as JSON if it is an object or an array. @param {string} id */
function bodyView(id) {
  const output = h("pre", { tabIndex: 0, ariaLabel: "Body" });
  /** @type {string | undefined} */
  let body;
  let chosen = "";
  /** @param {string} view */
  const choose = (view) => {
    chosen = view;
    for (const radio of radios) radio.checked = radio.value === view;
    const text = BODY_VIEWS[view]?.(body ?? "");
    output.classList.toggle("muted", !text);
    output.textContent = text === "" ? "The body is empty." : (text ?? `This body is not ${view}.`);
  };
  const radios = Object.keys(BODY_VIEWS).map((value) =>
    h("input", { type: "radio", name: id, value, onchange: () => choose(value) }),
  );
  const choices = radios.map((radio) => h("label", {}, radio, radio.value));
  return {
    choices: h("div", { className: "choices", role: "radiogroup", ariaLabel: "Show the body as" }, ...choices),
    output,
    /** @param {string} current */
    update(current) {
      if (current === body) return;
      body = current;
      choose(chosen || (/^\s*[[{]/.test(body) && formatJSON(body) ? "JSON" : "Text"));
    },
  };
}

/** @param {string} queue @param {string} id @param {Done} done */
function messageDetails(queue, id, done) {
  const [list, error, body] = [h("dl", { className: "facts" }), h("pre", { tabIndex: 0 }), bodyView(id)];
  const failure = h("div", { className: "failure" }, h("p", { className: "muted" }, "Last error"), error);
  const release = button("Release", () => releaseMessages(queue, [id], done));
  const sendBack = button("Redrive", () => redrive(queue, [id], done));
  const remove = button("Delete", () => deleteMessages(queue, [id], done), "danger");
  const tools = h(
    "div",
    { className: "heading" },
    body.choices,
    h("div", { className: "actions" }, release, sendBack, remove),
  );
  return {
    element: h("div", { className: "details" }, list, failure, tools, body.output),
    /** @param {Message} message */
    update(message) {
      setChildren(list, ...factsOf(queue, message));
      setText(error, message.last_error ?? "");
      failure.hidden = !message.last_error;
      release.hidden = message.state !== "leased" && message.state !== "delayed";
      sendBack.hidden = !message.origin;
      body.update(message.body);
    },
  };
}

/** A line that opens to the message's details. @param {string} queue @param {Message} message @param {Done} done */
export function messageView(queue, message, done) {
  const [badge, preview] = [h("span"), h("code", { className: "preview" })];
  const [count, clock] = [h("span", { className: "muted" }), h("span", { className: "muted clock" })];
  const [group, error] = [h("span", { className: "group" }), h("span", { className: "last-error" })];
  const details = messageDetails(queue, message.id, done);
  const summary = h("summary", {}, badge, preview, count, clock, h("span", { className: "remarks" }, group, error));
  // Formatting a large body is slow, so the details are filled in only while they are open.
  const fill = () => element.open && details.update(message);
  const element = h("details", { className: "message", ontoggle: fill }, summary, details.element);
  return {
    element,
    /** @param {Message} current */
    update(current) {
      message = current;
      badge.className = `badge ${message.state}`;
      setText(badge, message.state);
      setText(preview, message.body.slice(0, PREVIEW_LENGTH));
      setText(count, receives(message));
      setText(clock, timing(message));
      setText(group, message.group ?? "");
      setText(error, message.last_error?.slice(0, PREVIEW_LENGTH) ?? "");
      fill();
    },
  };
}
