import type { Transform } from "node:stream";
import zlib from "node:zlib";
import { FailureError, invalidRequest } from "../../conversation/failure.ts";
import type { Claim } from "../capacity.ts";
import { MAX_BODY_BYTES, tooLarge } from "./limit.ts";

type CreateStream = (options: { chunkSize: number }) => Transform;

const STREAMS = new Map<string, CreateStream | undefined>([
  ["gzip", zlib.createGunzip],
  ["x-gzip", zlib.createGunzip],
  ["deflate", zlib.createInflate],
  ["br", zlib.createBrotliDecompress],
  // Node has had zstd since 22.15.
  ["zstd", (zlib as { createZstdDecompress?: CreateStream }).createZstdDecompress],
]);

/** Stops at the first piece that is too much, so a small body cannot unfold into a large cost. */
export async function decompress(bytes: Buffer, encoding: string, claim: Claim): Promise<Buffer[]> {
  if (!STREAMS.has(encoding)) throw invalidRequest("Content-Encoding must be gzip, deflate, br or zstd.");
  const chunks: Buffer[] = [];
  let size = 0;
  const take = (chunk: Uint8Array) => {
    size += chunk.length;
    if (size > MAX_BODY_BYTES) throw tooLarge(" once decompressed");
    claim.grow(chunk.length);
    chunks.push(Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length));
  };
  try {
    const stream = STREAMS.get(encoding)?.({ chunkSize: 256 * 1024 });
    if (stream === undefined) await (await import("./zstd.ts")).decompressZstd(bytes, take);
    else for await (const chunk of stream.end(bytes)) take(chunk);
    return chunks;
  } catch (error) {
    throw error instanceof FailureError ? error : invalidRequest(`The body is not valid ${encoding}.`);
  }
}
