// Calls the module on one object's SQLite database.

import { SIZE_QUERY } from "./generated";
import { type Answer, callModule, type RunSQL } from "./module";
import type { Value } from "./values";
import type { Waiters } from "./waiters";

/** What a step of the upgrade says of the database. Any state but these two is a failure. */
export type DatabaseState = "ready" | "upgrading" | (string & {});

export class UpgradeError extends Error {
  constructor(
    readonly state: DatabaseState,
    message: string,
  ) {
    super(message);
  }
}

export class Database {
  /** Set by each statement that writes a row. */
  written = false;

  constructor(
    private readonly storage: DurableObjectStorage,
    private readonly waiters: Waiters,
  ) {}

  /** Makes a call, and wakes the long polls that it has messages for. */
  call(args: Value[], wrapped?: Uint8Array): Answer {
    const answer = callModule(this.#run, args, wrapped);
    for (const announcement of answer.announcements) this.waiters.ready(announcement);
    return answer;
  }

  /** Takes one step of the upgrade, and returns about how many rows are left to move. A failed step is undone. */
  upgradeStep(): number {
    return this.storage.transactionSync(() => {
      const [state, left, failure] = this.call(["upgrade"]).values as [DatabaseState, number, string | null];
      if (failure !== null) throw new UpgradeError(state, failure);
      return left;
    });
  }

  // The platform's output gate holds back every reply and every fetch until these writes are durable.
  readonly #run: RunSQL = (query, args) => {
    const { sql } = this.storage;
    if (query === SIZE_QUERY) return [1, sql.databaseSize];
    const cursor = sql.exec(query, ...args);
    const rows = [...cursor.raw()];
    this.written ||= cursor.rowsWritten > 0;
    return ([rows[0]?.length ?? 0] as Value[]).concat(...rows);
  };
}
