// Signing in, and looking at queues and messages.

import assert from "node:assert/strict";
import { test } from "node:test";
import { formatJSON } from "../../functions/internal/console/static/format.js";
import { api, key, url } from "./browser.js";
import { click, confirm, fill, open, poll, press, shows } from "./steps.js";

test("a wrong key is refused, a right one survives a reload, and signing out forgets it", async (t) => {
  const page = await open(t, { signIn: false });
  await page.getByLabel("Account").fill("devstoreaccount1");
  await page.getByLabel("Key").fill("wrong é");
  await click(page, "Sign in");
  await shows(page, "The account or its key is wrong");
  await page.getByLabel("Key").fill(` ${key} `);
  await click(page, "Sign in");
  await shows(page, "New queue");
  await page.reload();
  await click(page, "Sign out");
  assert.ok(!(await page.evaluate(() => JSON.stringify([sessionStorage, localStorage]))).includes(key));
});

test("a queue is created and sent to by keyboard alone", async (t) => {
  const page = await open(t, { signIn: false });
  await shows(page, "Use the development account");
  await press(page, "Tab", "Enter");
  await shows(page, "New queue");
  await press(page, "Tab", "Tab", "Enter");
  await page.getByLabel("Name").and(page.locator(":focus")).waitFor();
  await page.keyboard.type("typed\n");
  await shows(page, "No messages here");
  await press(page, "Tab", "Enter");
  await page.locator("textarea:focus").waitFor();
  await page.keyboard.type("hello");
  await press(page, "Tab", "Tab", "Tab", "Enter");
  await shows(page, "Sent message");
  assert.equal((await api("GET", "/typed/messages")).messages[0].body, "hello");
});

test("HTML in a message stays text, in every view", async (t) => {
  const html = `<img src=x onerror="document.title='owned'"><script>document.title='owned'</script>`;
  const json = JSON.stringify({ html });
  await fill("markup", {}, html, json, btoa(html), "/w==");
  const page = await open(t, { hash: "#/queues/markup" });
  for (const [i, view, expected] of [
    [0, "Text", html],
    [0, "JSON", "This body is not JSON."],
    [1, "JSON", JSON.stringify({ html }, null, 2)],
    [2, "Base64", html],
    [3, "Base64", "ff"],
  ]) {
    const row = page.getByRole("listitem").nth(i);
    if (!(await row.getByLabel(view, { exact: true }).isVisible())) await row.locator("summary").click();
    await row.getByLabel(view, { exact: true }).check();
    await row.getByLabel("Body", { exact: true }).waitFor();
    assert.equal(await row.getByLabel("Body", { exact: true }).textContent(), expected);
  }
  assert.equal(await page.locator("main img, main script").count(), 0);
  assert.equal(await page.title(), "markup · dibsq");
});

test("formatted JSON keeps every digit", () => {
  const formatted = '{\n  "id": 12345678901234567890,\n  "a": [\n    {},\n    "x,\\" :{"\n  ]\n}';
  assert.equal(formatJSON('{"id":12345678901234567890 ,"a":[{},"x,\\" :{"]}'), formatted);
});

test("counts, the chart and a lease's countdown are live", async (t) => {
  await fill("live", {}, "a", "b", "c");
  const page = await open(t);
  await page.getByLabel("Filter by name").fill("live");
  await page.getByRole("row", { name: "live 3 0 0" }).waitFor();
  await api("POST", "/live/receive", { lease_seconds: 600 });
  await api("POST", "/live/messages", { body: "d", delay_seconds: 600 });
  await poll(page);
  await page.getByRole("row", { name: "live 2 1 1" }).waitFor();
  const heights = await page.locator("polyline.leased").evaluate((line) => [...line.points].map(({ y }) => y));
  assert.ok(heights.at(-1) < heights[0], `the leased line rises: ${heights}`);

  await page.getByRole("link", { name: "live", exact: true }).click();
  await shows(page, /lease ends in (9m|10m)/);
  await shows(page, "1 receive");
  await page.getByLabel("Live", { exact: true }).uncheck();
  await page.clock.fastForward(300_000);
  await shows(page, /lease ends in (4m|5m)/);
});

test("settings, redrive, purge and delete", async (t) => {
  await fill("mail", {}, "fails");
  const page = await open(t, { hash: "#/queues/mail" });
  await click(page, "Settings");
  await page.getByLabel("Maximum receives").fill("5000");
  await click(page, "Save");
  await shows(page, "must be from 0 to 1000");
  await page.getByLabel("Maximum receives").fill("1");
  await click(page, "Save");
  await shows(page, "to mail-poison after 1 receive");

  const [{ receipt }] = (await api("POST", "/mail/receive")).messages;
  await api("POST", "/mail/extend", { receipt, lease_seconds: 0 });
  await api("POST", "/mail/receive");
  await page.goto(`${url}/_dibsq/#/queues/mail-poison`);
  await page.getByRole("heading", { name: "mail-poison" }).waitFor();
  await confirm(page, "Redrive");
  await shows(page, "Moved 1 message.");

  await page.goBack();
  await shows(page, "fails");
  await click(page, "Purge");
  await click(page, "Cancel");
  assert.equal((await api("GET", "/mail")).counts.ready, 1);
  await confirm(page, "Purge");
  await shows(page, "No messages here");
  await confirm(page, "Delete");
  await shows(page, "New queue");
  await assert.rejects(api("GET", "/mail"), /no-queue/);
});

test("messages come in pages, which fit a phone in dark mode", async (t) => {
  const queue = "q".repeat(100);
  await fill(queue, {}, ...Array.from({ length: 30 }, (_, i) => `${i}-${"x".repeat(300)}`));
  const page = await open(t, { colorScheme: "dark", viewport: { width: 360, height: 700 } });
  const width = () => page.evaluate(() => document.documentElement.scrollWidth);
  await page.getByLabel("Filter by name").fill("qqq");
  await shows(page, queue);
  assert.equal(await width(), 360);
  await page.getByRole("link", { name: queue }).click();
  await click(page, "Next page");
  await page.getByText(/^25-x/).click();
  assert.equal(await page.getByRole("listitem").count(), 5);
  assert.equal(await width(), 360);
  assert.equal(await page.evaluate(() => getComputedStyle(document.body).backgroundColor), "rgb(15, 19, 24)");
});

test("a missing queue and a lost server are explained, and the page recovers", async (t) => {
  const page = await open(t, { hash: "#/queues/later" });
  await shows(page, "The queue does not exist.");
  await page.route("**/v1/**", (route) => route.abort());
  await poll(page);
  await shows(page, "The server cannot be reached");
  await fill("later", {}, "at last");
  await page.unrouteAll();
  await poll(page);
  await shows(page, "at last");
  assert.equal(await page.getByRole("alert").textContent(), "");
});
