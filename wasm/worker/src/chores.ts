// What an object does besides answering requests: it upgrades its database, sweeps
// it, and pushes. They share the one alarm, which is set only while work is left.

import { type Database, type DatabaseState, UpgradeError } from "./database";
import type { Announcement } from "./module";

// Times are in milliseconds.
/** The least time between two sweeps that find no backlog. */
const SWEEP_SPACING = 1000;
/** A message may expire later than an alarm can be set for. */
const FURTHEST_ALARM = 30 * 24 * 3600 * 1000;
/** An alarm that is this late may have been given up on by the platform. */
const OVERDUE_ALARM = 60_000;
const FIRST_RETRY = 1000;
const LONGEST_RETRY = 300_000;
const NEVER = Number.POSITIVE_INFINITY;

/** Enough for a new or a small database, whose first request then gets no 503. */
const UPGRADE_STEPS_IN_REQUEST = 4;
/** A few seconds of CPU, of the 30 that an alarm may use. */
const UPGRADE_STEPS_IN_ALARM = 25;

export class Chores {
  #state: DatabaseState | undefined;
  /** When the next sweep, or the next step of the upgrade, is due. A new object does not know, and assumes now. */
  #dueAt = 0;
  #sweptAt = 0;
  #sweepIsPlanned = false;
  #retryDelay = FIRST_RETRY;

  constructor(
    private readonly ctx: DurableObjectState,
    private readonly database: Database,
  ) {}

  /** The first call in an object's life begins any upgrade that is needed. Alarms finish it. */
  databaseState(): DatabaseState {
    if (this.#state === undefined) {
      let steps = 0;
      do this.#attempt(() => this.#upgradeStep());
      while (this.#isUpgrading() && ++steps < UPGRADE_STEPS_IN_REQUEST);
      if (this.#state !== "ready") this.ctx.waitUntil(this.#setAlarm());
    }
    return this.#state as DatabaseState;
  }

  afterRequest(_announcements: Announcement[]): void {
    this.#sweepAfterWrites();
  }

  async onAlarm(): Promise<void> {
    for (let steps = 0; this.#state !== "ready" && steps < UPGRADE_STEPS_IN_ALARM; steps++) {
      this.#attempt(() => this.#upgradeStep());
      if (!this.#isUpgrading()) break;
      // Each step is committed by itself, and requests get their 503 in between.
      await this.ctx.storage.sync();
    }
    if (this.#state === "ready" && this.#dueAt <= Date.now()) this.#attempt(() => this.#sweep());
    await this.#setAlarm();
  }

  /** Runs a chore. If it fails, the alarm retries it without end, where the platform would give up after six tries. */
  #attempt(chore: () => void): void {
    try {
      chore();
      this.#retryDelay = FIRST_RETRY;
    } catch (error) {
      console.error(`background work failed, and is tried again in ${this.#retryDelay / 1000} s: ${error}`);
      if (this.#state !== "ready") this.#state = error instanceof UpgradeError ? error.state : "failed";
      this.#dueAt = Date.now() + this.#retryDelay;
      this.#retryDelay = Math.min(2 * this.#retryDelay, LONGEST_RETRY);
    }
  }

  #isUpgrading(): boolean {
    return this.#state === "upgrading";
  }

  #upgradeStep(): void {
    const left = this.database.upgradeStep();
    if (left > 0) console.log(`upgrading the database: about ${left} rows are left to move`);
    this.#state = left > 0 ? "upgrading" : "ready";
    this.#dueAt = Date.now();
  }

  // A lone write is swept at once, since a timer would keep an idle object billed.
  #sweepAfterWrites(): void {
    if (!this.database.written || this.#sweepIsPlanned || this.#state !== "ready") return;
    const sweep = () => {
      this.#sweepIsPlanned = false;
      this.#attempt(() => this.#sweep());
      this.ctx.waitUntil(this.#setAlarm());
    };
    const rest = this.#sweptAt + SWEEP_SPACING - Date.now();
    this.#sweepIsPlanned = true;
    if (rest > 0) setTimeout(sweep, rest);
    else sweep();
  }

  #sweep(): void {
    const now = Date.now();
    this.#sweptAt = now;
    const next = (this.database.call(["sweep"]).values[0] as number | null) ?? NEVER;
    this.database.written = false;
    const hasBacklog = next <= Date.now();
    this.#dueAt = hasBacklog ? next : Math.max(next, now + SWEEP_SPACING);
  }

  async #setAlarm(): Promise<void> {
    const { storage } = this.ctx;
    const alarm = await storage.getAlarm();
    const now = Date.now();
    const due = this.#dueAt;
    if (due === NEVER) {
      if (alarm !== null) await storage.deleteAlarm();
      return;
    }
    const at = Math.min(Math.max(due, now), now + FURTHEST_ALARM);
    // An earlier alarm is left alone, since setting one is billed as a write, and an early one only finds nothing.
    if (alarm === null || at < alarm || alarm < now - OVERDUE_ALARM) await storage.setAlarm(at);
  }
}
