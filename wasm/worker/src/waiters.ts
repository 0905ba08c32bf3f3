// The long polls of one account that are waiting for a message.

import type { Announcement } from "./module";

type Outcome = "try-again" | "hung-up";

interface Waiter {
  wakesAt: number;
  timer: number;
  end(outcome: Outcome): void;
}

export class Waiters {
  readonly #byQueue = new Map<string, Set<Waiter>>();
  readonly #byId = new Map<number | undefined, Waiter>();

  /** Resolves after a time, or sooner if a message may have come or the request with this id has hung up. */
  wait(queue: string, milliseconds: number, id?: number): Promise<Outcome> {
    const waiters = this.#byQueue.get(queue) ?? new Set();
    this.#byQueue.set(queue, waiters);
    return new Promise((resolve) => {
      const end = (outcome: Outcome) => {
        clearTimeout(waiter.timer);
        this.#byId.delete(id);
        waiters.delete(waiter);
        if (waiters.size === 0) this.#byQueue.delete(queue);
        resolve(outcome);
      };
      const timer = setTimeout(() => end("try-again"), milliseconds);
      const waiter = { wakesAt: Date.now() + milliseconds, timer, end };
      waiters.add(waiter);
      this.#byId.set(id, waiter);
    });
  }

  hangUp(id: number): void {
    this.#byId.get(id)?.end("hung-up");
  }

  ready({ queue, count, after }: Announcement): void {
    const waiters = [...(this.#byQueue.get(queue) ?? [])];
    if (after === 0) {
      // The newest go first: a hang-up is not always seen, and the oldest poll is the likeliest to be abandoned.
      for (const waiter of waiters.reverse().slice(0, count)) waiter.end("try-again");
      return;
    }
    const wakesAt = Date.now() + after;
    for (const waiter of waiters.filter((later) => later.wakesAt > wakesAt)) {
      clearTimeout(waiter.timer);
      Object.assign(waiter, { wakesAt, timer: setTimeout(() => waiter.end("try-again"), after) });
    }
  }
}
