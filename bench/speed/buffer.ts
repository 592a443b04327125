import type { Readable } from "node:stream";

/** A whole stream. `node:stream/consumers` goes through a Blob, which copies it once more. */
export function buffer(stream: Readable): Promise<Buffer> {
  const chunks: Buffer[] = [];
  return new Promise((resolve, reject) => {
    stream.on("data", (chunk) => chunks.push(chunk));
    stream.on("end", () => resolve(Buffer.concat(chunks))).on("error", reject);
  });
}
