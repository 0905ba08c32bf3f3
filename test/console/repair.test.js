// Finding messages, mending a queue with them, and push.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import { api, url } from "./browser.js";
import { bodiesIn, button, click, confirm, fill, open, PHONE, poll, shows } from "./steps.js";

const MARKUP = `<img src=x onerror="document.title='owned'">`;

const row = (page, text) => page.getByRole("listitem").filter({ hasText: text });

/** Waits until the list has exactly these bodies. */
const lists = (page, ...bodies) =>
  page.waitForFunction(
    (wanted) => String([...document.querySelectorAll(".preview")].map(({ textContent }) => textContent)) === wanted,
    String(bodies),
  );

/** Receives the next message and reports that its job failed. */
async function fail(queue, error) {
  const [{ receipt }] = (await api("POST", `/${queue}/receive`)).messages;
  await api("POST", `/${queue}/extend`, { receipt, error });
}

test("search by text, state, group and id, with an address that keeps it", async (t) => {
  const group = "a b&c";
  const ids = await fill("find", {}, "Invoice 7", { body: "invoice 8", group }, { body: "refund", group });
  const page = await open(t, { hash: "#/queues/find" });
  const search = async (label, text) => {
    await page.getByRole("searchbox", { name: label }).fill(text);
    await page.keyboard.press("Enter");
  };
  await search("Text", "INVOICE");
  await lists(page, "Invoice 7", "invoice 8");
  await search("Text", ids[2]);
  await lists(page, "refund");
  await search("Text", "nothing like it");
  await shows(page, "No message matches.");
  await search("Text", "");
  await search("Group", group);
  await lists(page, "invoice 8", "refund");
  await page.getByLabel("State", { exact: true }).selectOption("waiting");
  await lists(page, "refund");
  await page.reload();
  await lists(page, "refund");
});

test("a dead letter says why it failed, links to its queues, and is redriven", async (t) => {
  const [id] = await fill("orders", { max_receives: 2 }, { body: '{"order":1}', group: MARKUP }, "second", "third");
  for (let i = 0; i < 6; i++) await fail("orders", MARKUP);
  const page = await open(t, { hash: `#/queues/orders/messages/${id}` });
  await shows(page, "This message is now a dead letter in");
  await page.getByRole("link", { name: "orders-poison" }).click();
  await shows(page, "It reached the queue's limit after 2 receives");
  await shows(page, /failed \d+s ago/);
  await shows(page.locator(".failure"), MARKUP);
  assert.equal(await page.getByLabel("Body", { exact: true }).textContent(), '{\n  "order": 1\n}');
  assert.equal(await page.locator("main img").count(), 0);
  assert.equal(page.url(), `${url}/_dibsq/#/queues/orders-poison/messages/${id}`);

  await page.getByRole("link", { name: "orders", exact: true }).click();
  await shows(page, "No messages here");
  assert.ok(await button(page, "Redrive").isHidden(), "the origin has nothing to redrive");
  await page.getByRole("link", { name: "orders-poison" }).click();
  await shows(page, "Holds dead letters from orders");
  await shows(row(page, "second"), "2 receives");
  await row(page, "third").getByRole("checkbox").check();
  await click(page, "Redrive selected");
  await click(page.getByRole("dialog"), "Redrive");
  await shows(page, "Moved 1 message.");
  assert.deepEqual(await bodiesIn("orders"), ["third"]);
});

test("a blocked group names what blocks it, and is freed on a phone", async (t) => {
  const group = "customer-7";
  await fill("blocked", {}, { body: "stuck", group }, { body: "behind", group });
  await api("POST", "/blocked/receive", { lease_seconds: 600 });
  const page = await open(t, { hash: "#/queues/blocked", viewport: PHONE });
  await row(page, "behind").locator("summary").click();
  await page.getByRole("link", { name: "the first message of its group" }).click();
  await shows(page, "This group is blocked by its first message, which is leased.");
  await page.getByRole("link", { name: "its first message" }).click();
  await shows(page, "← blocked");
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), PHONE.width);

  await confirm(page, "Delete");
  await shows(page, "A worker holds 1 message.");
  assert.deepEqual(await bodiesIn("blocked"), ["stuck", "behind"]);
  await page.getByLabel("Even if a worker holds it").check();
  await click(page.getByRole("dialog"), "Delete");
  await shows(page, "This message is not in blocked.");
  assert.equal((await api("POST", "/blocked/receive")).messages[0].body, "behind");
});

test("a selection is released and deleted by keyboard, and the outcome is counted", async (t) => {
  const later = (body) => ({ body, delay_seconds: 600 });
  const ids = await fill("select", {}, later("a"), later("b"), later("c"));
  const page = await open(t, { hash: "#/queues/select" });
  await page.getByLabel(`Select message ${ids[1]}`).press("Space");
  await button(page, "Release selected").press("Enter");
  await button(page.getByRole("dialog"), "Release").click();
  await shows(page, "Released 1 message.");
  await lists(page, "b", "a", "c");

  await page.getByLabel("Select all on this page").press("Space");
  await button(page, "Delete selected").press("Enter");
  await api("DELETE", `/select/messages/${ids[0]}`);
  await click(page.getByRole("dialog"), "Delete");
  await shows(page, "Deleted 2 messages. 1 message had already gone.");
  assert.deepEqual(await bodiesIn("select"), []);
});

test("a message is sent with a group and properties", async (t) => {
  await fill("compose", {});
  const page = await open(t, { hash: "#/queues/compose" });
  await click(page, "Send");
  const dialog = page.getByRole("dialog");
  await dialog.getByText("Group, delay and properties").click();
  await dialog.getByRole("textbox", { name: "Group" }).fill("g");
  await dialog.getByRole("textbox", { name: "Properties" }).fill("colour");
  await click(dialog, "Send");
  await shows(dialog, "Write each property as name=value.");
  await dialog.getByRole("textbox", { name: "Properties" }).fill("colour = red\n\nsum=1+1=2\n");
  await click(dialog, "Send");
  await shows(page, "Sent message");
  const [{ group, properties }] = (await api("GET", "/compose/messages")).messages;
  assert.deepEqual(
    [group, ...properties.map(({ name, value }) => `${name}: ${value}`)],
    ["g", "colour: red", "sum: 1+1=2"],
  );
});

test("a push is set up, watched, paused and removed", async (t) => {
  const receiver = createServer((_, response) => response.writeHead(503, { "Retry-After": "600" }).end(MARKUP));
  await once(receiver.listen(0, "127.0.0.1"), "listening");
  t.after(() => receiver.close().closeAllConnections());
  await fill("pushed", {}, "job");
  const page = await open(t, { hash: "#/queues/pushed" });
  const card = page.getByRole("region", { name: "Push" });
  await click(page, "Set up push");
  await page.getByRole("textbox", { name: "URL" }).fill("http://127.0.0.2:1/");
  await click(page, "Save");
  await shows(page.getByRole("dialog").getByRole("alert"), "DIBSQ_PUSH_ALLOW");
  await page.getByRole("textbox", { name: "URL" }).fill(`http://127.0.0.1:${receiver.address().port}/`);
  await Promise.all([once(receiver, "request", { signal: AbortSignal.timeout(60_000) }), click(page, "Save")]);
  await shows(card, "Signing secret");
  await poll(page);
  await shows(card, "backing off");
  await shows(card, /tries again in \d/);
  await shows(card, "503");
  await card.getByText("Signing secret").click();
  await shows(card, /^whsec_/);

  await click(card, "Pause");
  await button(card, "Resume").waitFor();
  assert.equal((await api("GET", "/pushed/push")).status.state, "paused");
  await confirm(page, "Remove");
  await button(page, "Set up push").waitFor();
  await assert.rejects(api("GET", "/pushed/push"), /no-push/);
});
