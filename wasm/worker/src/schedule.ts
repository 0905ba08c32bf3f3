// When an object's background work is due, and the one alarm that all of it shares. Times are in milliseconds.

export const NEVER = Number.POSITIVE_INFINITY;

const FIRST_RETRY = 1000;
const LONGEST_RETRY = 300_000;
/** The furthest ahead that an alarm is set. A message may expire later than the platform allows for an alarm. */
const FURTHEST_ALARM = 30 * 24 * 3600 * 1000;
/** An alarm that is this late may have been given up on by the platform. */
const OVERDUE_ALARM = 60_000;

/** One kind of work. After a failure it is retried without end, where the platform would give up after six tries. */
export class Chore {
  /** A new object does not know what is due, and assumes that everything is. */
  dueAt = 0;
  #retryDelay = FIRST_RETRY;

  constructor(private readonly name: string) {}

  /** Runs work, which returns when it is next due. */
  run(work: () => number): void {
    try {
      this.dueAt = work();
      this.#retryDelay = FIRST_RETRY;
    } catch (error) {
      console.error(`${this.name} failed, and is tried again in ${this.#retryDelay / 1000} s: ${error}`);
      this.dueAt = Date.now() + this.#retryDelay;
      this.#retryDelay = Math.min(2 * this.#retryDelay, LONGEST_RETRY);
    }
  }
}

/** Makes the alarm ring by the time that dueAt returns, or removes it if that is NEVER. */
export async function setAlarm(storage: DurableObjectStorage, dueAt: () => number): Promise<void> {
  const alarm = await storage.getAlarm();
  // dueAt is called only after that await, since other requests may have changed its answer meanwhile.
  const [due, now] = [dueAt(), Date.now()];
  if (due === NEVER) {
    if (alarm !== null) await storage.deleteAlarm();
    return;
  }
  const at = Math.min(Math.max(due, now), now + FURTHEST_ALARM);
  // An earlier alarm is left alone: setting one is billed as a write, and an early one only finds nothing to do.
  if (alarm === null || at < alarm || alarm < now - OVERDUE_ALARM) await storage.setAlarm(at);
}
