// The Go module, and the SQL call that it imports.

import compiled from "../../../dist/edge.wasm";
import { decode, encode, type Value } from "./values";
import { wasi } from "./wasi";

/** Runs a statement, and returns the number of columns and then each row's values. */
export type RunSQL = (query: string, args: Value[]) => Value[];

/** For the calls that use no database. */
export const noDatabase: RunSQL = () => ["this call has no database"];

/** Announces that `count` messages of a queue become visible after a delay in milliseconds. */
export interface Announcement {
  queue: string;
  count: number;
  after: number;
}

export interface Answer {
  announcements: Announcement[];
  values: Value[];
}

/** An instance's memory never shrinks, so one that has grown past this is replaced. */
const MAX_MEMORY_BYTES = 64 << 20;

const NOTHING = new Uint8Array();

interface Exports {
  memory: WebAssembly.Memory;
  _initialize(): void;
  input(size: number): number;
  call(): number;
}

class Instance {
  readonly #exports: Exports;
  #run = noDatabase;
  /** A result that is waiting for the module to make room for it. */
  #result: Uint8Array = NOTHING;

  constructor(readonly environment: string) {
    this.#exports = new WebAssembly.Instance(compiled, {
      wasi_snapshot_preview1: wasi(() => this.#exports.memory.buffer, environment),
      dibsq: { sql: this.#sql.bind(this) },
    }).exports as unknown as Exports;
    this.#exports._initialize();
  }

  get memoryBytes(): number {
    return this.#exports.memory.buffer.byteLength;
  }

  call(run: RunSQL, head: Uint8Array, tail: Uint8Array): Value[] {
    this.#run = run;
    const size = head.length + tail.length;
    const input = this.#bytes(this.#exports.input(size), size);
    input.set(head);
    input.set(tail, head.length);
    const output = this.#exports.call();
    return decode(this.#bytes(output + 4, new DataView(this.#exports.memory.buffer).getUint32(output, true)));
  }

  #sql(statement: number, size: number, result: number, capacity: number): number {
    if (size > 0) {
      try {
        const [query, ...args] = decode(this.#bytes(statement, size));
        this.#result = encode(this.#run(query as string, args));
      } catch (error) {
        // An exception that passed through Go's frames would break the instance.
        this.#result = encode([String(error)]);
      }
    }
    const { length } = this.#result;
    if (length <= capacity) {
      this.#bytes(result, capacity).set(this.#result);
      this.#result = NOTHING;
    }
    return length;
  }

  #bytes(at: number, size: number): Uint8Array {
    return new Uint8Array(this.#exports.memory.buffer, at, size);
  }
}

// Calls are synchronous, so one instance serves every object of an isolate. It is
// made on first use, normally in an object, whose CPU allowance covers Go's start-up.
let idle: Instance | undefined;
let environment = "";

/** Sets the module's environment. The module reads it once, so a change starts a new instance. */
export function useEnvironment(latest: string): void {
  environment = latest;
}

/** Makes a call, which is args followed by the already encoded values of wrapped. */
export function callModule(run: RunSQL, args: Value[], wrapped: Uint8Array = NOTHING): Answer {
  const instance = idle?.environment === environment ? idle : new Instance(environment);
  // An instance that traps, or that the platform stops in the middle of a call, is not put back.
  idle = undefined;
  const values = instance.call(run, encode(args), wrapped);
  if (instance.memoryBytes <= MAX_MEMORY_BYTES) idle = instance;

  const [failure, announced] = values.splice(0, 2) as [string | null, number];
  if (failure !== null) throw new Error(failure);
  const announcements = Array.from({ length: announced }, () => {
    const [queue, count, after] = values.splice(0, 3) as [string, number, number];
    return { queue, count, after };
  });
  return { announcements, values };
}
