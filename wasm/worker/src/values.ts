// The one encoding that crosses the module's boundary. docs/wasi.md specifies it.

/** A blob may be given in chunks, which saves joining them first. */
export type Value = null | number | string | Uint8Array | ArrayBuffer | Uint8Array[];

const [NULL, NUMBER, TEXT, BLOB] = [0, 1, 2, 3] as const;

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

function mostBytes(value: Value): number {
  if (typeof value === "string") return 5 + 3 * value.length;
  if (Array.isArray(value)) return value.reduce((sum, chunk) => sum + chunk.length, 5);
  return value === null || typeof value === "number" ? 9 : 5 + value.byteLength;
}

export function encode(values: Value[]): Uint8Array {
  const bytes = new Uint8Array(values.reduce<number>((sum, value) => sum + mostBytes(value), 0));
  const view = new DataView(bytes.buffer);
  let at = 0;
  for (const value of values) {
    if (value === null) {
      bytes[at++] = NULL;
    } else if (typeof value === "number") {
      bytes[at] = NUMBER;
      view.setFloat64(at + 1, value, true);
      at += 9;
    } else {
      const size = writeContent(value, bytes.subarray(at + 5));
      bytes[at] = typeof value === "string" ? TEXT : BLOB;
      view.setUint32(at + 1, size, true);
      at += 5 + size;
    }
  }
  return bytes.subarray(0, at);
}

function writeContent(value: Exclude<Value, null | number>, into: Uint8Array): number {
  if (typeof value === "string") return encoder.encodeInto(value, into).written;
  if (Array.isArray(value)) return value.reduce((at, chunk) => at + writeContent(chunk, into.subarray(at)), 0);
  into.set(value instanceof Uint8Array ? value : new Uint8Array(value));
  return value.byteLength;
}

/** Blobs are copied, since the module's memory is reused and may move. */
export function decode(bytes: Uint8Array): Value[] {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  const values: Value[] = [];
  for (let at = 0; at < bytes.length; ) {
    const tag = bytes[at++];
    if (tag === NULL) {
      values.push(null);
    } else if (tag === NUMBER) {
      values.push(view.getFloat64(at, true));
      at += 8;
    } else {
      const end = at + 4 + view.getUint32(at, true);
      values.push(tag === TEXT ? decoder.decode(bytes.subarray(at + 4, end)) : bytes.slice(at + 4, end));
      at = end;
    }
  }
  return values;
}
