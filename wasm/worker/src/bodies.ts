// Reads requests' bodies and writes replies' bodies, within bounded memory.

import { type Holding, Pool } from "./buffers";
import type { Reply } from "./calls";
import { MAX_BODY_BYTES } from "./generated";

/** Bodies up to this size bypass the pools, so that a renewal or a delete is never refused for memory. */
export const SMALL_BODY_BYTES = 16 << 10;
/** A larger reply is written in pieces of this size. A client that stops reading holds only one of them. */
const PIECE_BYTES = 128 << 10;

const uploads = new Pool(16 << 20);
const replies = new Pool(16 << 20);

/** Why the Worker does not pass a request on. The module knows these names. */
export type BodyRefusal = "too-large" | "busy";

/** Reads a request's body, and keeps it charged to an account until use has finished with it. */
export async function withBody<T>(
  request: Request,
  account: string,
  use: (chunks: Uint8Array[]) => Promise<T>,
): Promise<T | BodyRefusal> {
  const declared = Number(request.headers.get("Content-Length") ?? Number.NaN);
  if (declared > MAX_BODY_BYTES) return "too-large";
  if (declared === 0 || request.body === null) return use([]);
  if (declared <= SMALL_BODY_BYTES) return use([await request.bytes()]);

  const holding = uploads.open(account);
  try {
    for await (const chunk of request.body as ReadableStream<Uint8Array>) {
      if (holding.bytes + chunk.length > MAX_BODY_BYTES) return "too-large";
      uploads.add(holding, chunk);
      if (holding.chunks === null) return "busy";
    }
    const chunks = uploads.pin(holding);
    return chunks ? await use(chunks) : "busy";
  } finally {
    uploads.release(holding);
  }
}

export function responseOf({ status, body, headers }: Reply, account: string): Response {
  if (body === null || body.length <= PIECE_BYTES) return new Response(body, { status, headers });
  const holding = replies.open(account);
  replies.add(holding, body);
  const { readable, writable } = new FixedLengthStream(body.length);
  writePieces(holding, writable.getWriter())
    .catch(() => {}) // The client has gone, so there is nobody to tell.
    .finally(() => replies.release(holding));
  return new Response(readable, { status, headers });
}

async function writePieces(holding: Holding, writer: WritableStreamDefaultWriter): Promise<void> {
  for (let at = 0; at < holding.bytes; at += PIECE_BYTES) {
    replies.touch(holding);
    // The piece is a copy, since a view would keep the whole reply in memory.
    await writer.write(holding.chunks?.[0]?.slice(at, at + PIECE_BYTES));
  }
  await (holding.chunks ? writer.close() : writer.abort("the client read its reply too slowly"));
}
