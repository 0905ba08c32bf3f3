// Bounds the memory that slow clients can hold in an isolate, which has 128 MB
// for the Worker, the module and any objects together.

/** How long a pin lasts. The platform may cancel a request without letting it clean up. */
const PIN_MILLISECONDS = 60_000;

/** The bytes of one request's body, or of one reply. */
export interface Holding {
  readonly account: string;
  /** Null once the pool has taken the memory back. */
  chunks: Uint8Array[] | null;
  bytes: number;
  pinnedUntil: number;
}

/**
 * When a pool overflows, it drops the holding that has been idle for longest, from
 * the account that holds most. A request may not cancel another request's I/O, so
 * the owner finds out only when its client next sends or reads.
 */
export class Pool {
  /** In order of last activity. */
  readonly #holdings = new Set<Holding>();
  readonly #bytesByAccount = new Map<string, number>();
  #bytes = 0;

  constructor(readonly limit: number) {}

  open(account: string): Holding {
    return { account, chunks: [], bytes: 0, pinnedUntil: 0 };
  }

  add(holding: Holding, chunk: Uint8Array): void {
    if (holding.chunks === null) return;
    holding.chunks.push(chunk);
    this.#charge(holding, chunk.length);
    this.touch(holding);
    while (this.#bytes > this.limit) this.release(this.#victim() ?? holding);
  }

  /** Records that the holding's client has made progress. */
  touch(holding: Holding): void {
    this.#holdings.delete(holding);
    if (holding.chunks !== null) this.#holdings.add(holding);
  }

  /** Hands over the chunks. Their memory stays charged until release, and cannot be taken back meanwhile. */
  pin(holding: Holding): Uint8Array[] | undefined {
    holding.pinnedUntil = Date.now() + PIN_MILLISECONDS;
    return holding.chunks?.splice(0);
  }

  release(holding: Holding): void {
    this.#charge(holding, -holding.bytes);
    this.#holdings.delete(holding);
    holding.chunks = null;
  }

  #charge(holding: Holding, bytes: number): void {
    holding.bytes += bytes;
    this.#bytes += bytes;
    this.#bytesByAccount.set(holding.account, this.#heldBy(holding.account) + bytes);
  }

  #heldBy(account: string): number {
    return this.#bytesByAccount.get(account) ?? 0;
  }

  #victim(): Holding | undefined {
    const now = Date.now();
    let victim: Holding | undefined;
    for (const holding of this.#holdings) {
      if (holding.pinnedUntil > now) continue;
      if (!victim || this.#heldBy(holding.account) > this.#heldBy(victim.account)) victim = holding;
    }
    return victim;
  }
}
