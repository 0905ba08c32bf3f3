// What an operator can do to a queue, each in a dialog.

import { call, expecting, linkTo, Problem, pathOf, totalOf } from "./api.js";
import { h } from "./dom.js";
import { counted } from "./format.js";
import { dialog, field, fields, folded, input } from "./forms.js";
import { notify } from "./notice.js";

/** @import {Values} from "./forms.js" */
/** @typedef {(outcome: string) => void} Done */

// The server checks the ranges, and its refusal names them.
/** @type {[name: string, label: string, hint: string][]} */
const SETTINGS = [
  ["lease_seconds", "Lease (s)", "How long a receive hides a message"],
  ["retention_seconds", "Retention (s)", "How long a new message lives; -1 is for ever"],
  ["delay_seconds", "Delay (s)", "How long a new message stays hidden"],
  ["wait_seconds", "Wait (s)", "How long an empty receive waits"],
  ["max_message_bytes", "Size limit (bytes)", "The largest message"],
  ["dedup_seconds", "Deduplication (s)", "How long a repeated send is recognised"],
  ["max_receives", "Maximum receives", "Then it becomes a dead letter; 0 is never"],
  ["dead_letter_queue", "Dead-letter queue", "By default, this queue's name with -poison"],
];

/** @param {Record<string, unknown>} settings */
function settingFields(settings) {
  const controls = SETTINGS.map(([name, label, hint]) => {
    const type = name === "dead_letter_queue" ? "text" : "number";
    // An empty number means the default only in a new queue.
    const [value, required] = [String(settings[name] ?? ""), type === "number" && name in settings];
    return field(label, input(name, { type, value, required, placeholder: required ? "" : "default" }), hint);
  });
  return fields(...controls);
}

export function createQueue() {
  const submit = async (/** @type {Values} */ { name, ...settings }) => {
    // The API answers 204 if the name is taken and the settings agree, and "queue-exists" if they differ.
    const status = await expecting(call("PUT", pathOf(String(name)), settings), "queue-exists");
    if (status !== 201) throw new Error(`A queue named ${name} already exists.`);
    location.assign(linkTo(String(name)));
  };
  const hint =
    "Letters, digits, hyphens and underscores. Azure clients need 3 to 63 lower-case letters, digits and hyphens";
  dialog("New queue", { verb: "Create", submit }, [
    field("Name", input("name", { required: true, pattern: " *[\\w\\-]+(\\.fifo)? *" }), hint),
    folded("Settings", settingFields({})),
  ]);
}

/** @param {string} name @param {Done} done */
export function editSettings(name, done) {
  /** @type {Promise<Settings>} */
  const current = call("GET", pathOf(name)).then((queue) => queue.settings);
  const submit = async (/** @type {Values} */ values) => {
    const settings = await current;
    // Only the edited settings are sent, so that somebody else's change to another one is kept.
    const edited = Object.entries({ dead_letter_queue: "", ...values }).filter(([key, now]) => now !== settings[key]);
    await call("PATCH", pathOf(name), Object.fromEntries(edited));
    done("Saved the settings.");
  };
  const content = current.then((settings) => [settingFields(settings)]);
  dialog(`Settings of ${name}`, { verb: "Save", submit }, content);
}

/** @param {string} text lines of name=value */
function parseProperties(text) {
  const lines = text.split("\n").filter((line) => line.trim() !== "");
  return lines.map((line) => {
    const at = line.indexOf("=");
    if (at < 0) throw new Error(`Write each property as name=value. “${line.slice(0, 50)}” has no “=”.`);
    return { name: line.slice(0, at).trim(), value: line.slice(at + 1).trim() };
  });
}

/** @param {string} name @param {Done} done */
export function send(name, done) {
  // With one key for the dialog, pressing Send again after a lost reply cannot store the message twice.
  const headers = { "Idempotency-Key": crypto.getRandomValues(new Uint32Array(4)).join("-") };
  const submit = async (/** @type {Values} */ { properties, ...values }) => {
    const draft = { ...values, properties: parseProperties(String(properties)) };
    const { id, duplicate } = await call("POST", `${pathOf(name)}/messages`, draft, { headers });
    done(duplicate ? `Stored nothing new: this was already sent as message ${id}.` : `Sent message ${id}.`);
  };
  dialog(`Send to ${name}`, { verb: "Send", submit }, [
    field("Body", h("textarea", { name: "body", rows: 6, spellcheck: false }), "Sent as it is, with no base64 added"),
    folded(
      "Group, delay and properties",
      fields(
        field("Group", input("group"), "Delivered in order, one at a time"),
        field("Deduplication id", input("dedup_id"), "A second send with it stores nothing"),
        field("Delay (s)", input("delay_seconds", { type: "number", placeholder: "the queue's" })),
        field("Priority", input("priority", { type: "number", placeholder: "8" }), "1 is first, and 16 last"),
      ),
      field(
        "Properties",
        h("textarea", { name: "properties", rows: 2, spellcheck: false }),
        "One name=value on each line",
      ),
    ),
  ]);
}

/** Counts the messages now, since the page may be old. A user who may not count can still go on. @param {string} name */
async function contents(name) {
  /** @type {Queue | Problem} */
  const queue = await expecting(call("GET", pathOf(name)), "forbidden");
  if (queue instanceof Problem) return "You are not allowed to count its messages.";
  return `It holds ${queue.counts.approximate ? "about " : ""}${counted(totalOf(queue.counts), "message")} now.`;
}

/** @param {string} name @param {string} consequence */
const warning = async (name, consequence) => [h("p", {}, `${await contents(name)} ${consequence}`)];

/** @param {string} name @param {Done} done */
export function purge(name, done) {
  const submit = () => call("POST", `${pathOf(name)}/purge`).then(() => done(`Purged ${name}.`));
  const consequence =
    "This removes every message for good, including any that a worker holds or that arrive meanwhile.";
  dialog(`Purge ${name}?`, { verb: "Purge", danger: true, submit }, warning(name, consequence));
}

/** @param {string} name */
export function deleteQueue(name) {
  const submit = async () => {
    await call("DELETE", pathOf(name));
    notify(`Deleted ${name}.`);
    location.assign("#/");
  };
  const consequence = "This removes the queue and every message for good, including any that arrive meanwhile.";
  dialog(`Delete ${name}?`, { verb: "Delete", danger: true, submit }, warning(name, consequence));
}
