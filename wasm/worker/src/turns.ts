// Group commit. The platform commits all the writes of one turn of the event loop
// together, so requests that arrive together are answered in one turn.

/** A turn ends once it has this many requests or bytes of replies, since none of them leaves before its commit. */
const MAX_REQUESTS = 64;
const MAX_REPLY_BYTES = 4 << 20;

export class Turns {
  readonly #waiting: (() => number)[] = [];

  /** Runs work in the next turn. sizeOf gives the bytes that its result holds. */
  run<T>(work: () => T, sizeOf: (result: T) => number = () => 0): Promise<T> {
    if (this.#waiting.length === 0) setTimeout(() => this.#turn(), 0);
    return new Promise((resolve, reject) => {
      this.#waiting.push(() => {
        try {
          const result = work();
          resolve(result);
          return sizeOf(result);
        } catch (error) {
          reject(error);
          return 0;
        }
      });
    });
  }

  #turn(): void {
    for (let count = 0, bytes = 0; count < MAX_REQUESTS && bytes < MAX_REPLY_BYTES; count++) {
      const next = this.#waiting.shift();
      if (!next) return;
      bytes += next();
    }
    if (this.#waiting.length > 0) setTimeout(() => this.#turn(), 0);
  }
}
