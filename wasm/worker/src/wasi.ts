// The part of WASI preview 1 that Go's runtime needs: variables, clocks, randomness and a log.

const [SUCCESS, EBADF, ENOSYS] = [0, 8, 52] as const;

type Call = (...args: never[]) => number;

/** The environment is NAME=value entries that each end in a NUL. */
export function wasi(memory: () => ArrayBuffer, environment: string): Record<string, Call> {
  const entries = (environment.match(/[^\0]*\0/g) ?? []).map((entry) => new TextEncoder().encode(entry));
  const bytes = (at: number, size: number) => new Uint8Array(memory(), at, size);
  const getU32 = (at: number) => new DataView(memory()).getUint32(at, true);
  const setU32 = (at: number, value: number) => {
    new DataView(memory()).setUint32(at, value, true);
    return SUCCESS;
  };
  let unfinishedLine = "";

  const calls: Record<string, Call> = {
    args_sizes_get: (count: number, size: number) => setU32(count, 0) | setU32(size, 0),
    environ_sizes_get(count: number, size: number) {
      const total = entries.reduce((sum, entry) => sum + entry.length, 0);
      return setU32(count, entries.length) | setU32(size, total);
    },
    environ_get(pointers: number, buffer: number) {
      let at = buffer;
      for (const [i, entry] of entries.entries()) {
        setU32(pointers + 4 * i, at);
        bytes(at, entry.length).set(entry);
        at += entry.length;
      }
      return SUCCESS;
    },
    clock_time_get(_clock: number, _precision: bigint, time: number) {
      new DataView(memory()).setBigUint64(time, BigInt(Date.now()) * 1_000_000n, true);
      return SUCCESS;
    },
    random_get(at: number, size: number) {
      crypto.getRandomValues(bytes(at, size));
      return SUCCESS;
    },
    fd_write(_fd: number, vectors: number, count: number, written: number) {
      let total = 0;
      for (let vector = vectors; vector < vectors + 8 * count; vector += 8) {
        unfinishedLine += new TextDecoder().decode(bytes(getU32(vector), getU32(vector + 4)));
        total += getU32(vector + 4);
      }
      const lines = unfinishedLine.split("\n");
      unfinishedLine = lines.pop() ?? "";
      for (const line of lines) console.log(line);
      return setU32(written, total);
    },
    // Go's scheduler calls it. Nothing may wait here, so nothing is ever ready.
    poll_oneoff: (_subscriptions: number, _events: number, _count: number, ready: number) => setU32(ready, 0),
    sched_yield: () => SUCCESS,
    proc_exit(code: number): never {
      throw new Error(`the module exited with status ${code}`);
    },
    fd_prestat_get: () => EBADF,
    fd_fdstat_get: () => EBADF,
  };
  return new Proxy(calls, { get: (known, name: string) => known[name] ?? (() => ENOSYS) });
}
