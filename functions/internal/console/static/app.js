// The console's frame: who is signed in, whether it is live, and which page the address names.

import { Problem, session } from "./api.js";
import { button, h, link, setText } from "./dom.js";
import { keepLive } from "./live.js";
import { messagePage } from "./message-page.js";
import { notice, notify } from "./notice.js";
import { queuePage } from "./queue-page.js";
import { queuesPage } from "./queues-page.js";
import { signInPage } from "./signin-page.js";

/** A forgotten tab would otherwise go on reading rows, which Turso and Cloudflare bill for. */
const IDLE_MS = 10 * 60_000;

/** @type {ReturnType<typeof keepLive> | undefined} */
let live;
const reload = () => live?.reload();

const who = h("span", { className: "muted who" });
const isLive = h("input", { type: "checkbox", checked: true, onchange: () => setLive(isLive.checked) });
const refresh = Object.assign(button("Refresh", reload), { hidden: true });
const signOut = button("Sign out", () => become(null));
const account = h("div", { className: "actions" }, who, refresh, h("label", {}, isLive, "Live"), signOut);
const brand = link("#/", h("img", { src: "icon.svg", alt: "" }), "dibsq");
brand.className = "brand";
const [trouble, main] = [h("p", { className: "error banner", role: "alert" }), h("main")];
document.body.append(h("header", {}, brand, account), trouble, main, notice);

/** @param {boolean} on */
function setLive(on) {
  isLive.checked = refresh.hidden = on;
  if (on) reload();
}

let idleTimer = 0;
function noteActivity() {
  clearTimeout(idleTimer);
  idleTimer = setTimeout(() => {
    if (!isLive.checked || !session.get()) return;
    setLive(false);
    live?.abandon(); // otherwise its outcome would replace this notice
    report(new Problem("idle", "after 10 minutes without use, Live was turned off"));
  }, IDLE_MS);
}

/** @param {Credentials | null} credentials */
function become(credentials, why = "") {
  session.set(credentials);
  show(why);
}

/** Marks the page as stale and says why, or with no failure, as current. @param {Error} [failure] */
function report(failure) {
  const code = failure instanceof Problem ? failure.code : "";
  if (code === "unauthorized") return become(null, "The server no longer accepts that key.");
  const retrying = isLive.checked && ["unreachable", "internal", "busy", "upgrading"].includes(code);
  setText(trouble, failure ? `${failure.message}${retrying ? " Trying again…" : ""}` : "");
  main.classList.toggle("stale", failure !== undefined);
}

function pageInAddress() {
  const [, queue, id, filters] = /^#\/queues\/([\w.-]+)(?:\/messages\/([\w-]+))?\/?(\?.*)?$/.exec(location.hash) ?? [];
  if (!queue) return queuesPage(reload);
  return id ? messagePage(queue, id, reload) : queuePage(queue, new URLSearchParams(filters), reload);
}

function show(why = "") {
  live?.stop();
  live = undefined;
  document.querySelector("dialog")?.close();
  report();
  const credentials = session.get();
  account.hidden = !credentials;
  if (credentials) {
    const page = pageInAddress();
    who.textContent = credentials.name;
    document.title = `${page.title} · dibsq`;
    main.replaceChildren(...page.content);
    live = keepLive(page, () => isLive.checked, report);
  } else {
    notify();
    document.title = "Sign in · dibsq";
    main.replaceChildren(signInPage(become, why));
  }
  main.querySelector("h1")?.focus();
}

addEventListener("hashchange", () => show());
for (const event of ["pointerdown", "pointermove", "keydown"]) addEventListener(event, noteActivity);
noteActivity();
show();
