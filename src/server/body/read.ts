import type { IncomingMessage } from "node:http";
import { MessageChannel } from "node:worker_threads";
import { FailureError } from "../../conversation/failure.ts";
import type { Claim } from "../capacity.ts";
import { MAX_BODY_BYTES, tooLarge } from "./limit.ts";
import { BodyQueue } from "./queue.ts";

/** One for the process, since that is whose memory it saves. */
const queue = new BodyQueue();

/** A request's body, decompressed, in the pieces that it came in. Its bytes are counted against the claim. */
export async function readChunks(request: IncomingMessage, claim: Claim): Promise<Buffer[]> {
  const declared = Number(request.headers["content-length"] ?? 0);
  if (declared > MAX_BODY_BYTES) throw tooLarge();
  claim.grow(declared);
  const chunks = await queue.run(declared, () => receive(request, declared, claim));
  const encoding = request.headers["content-encoding"]?.trim().toLowerCase();
  if (!encoding || encoding === "identity") return chunks;
  const { decompress } = await import("./decompress.ts");
  return decompress(Buffer.concat(chunks), encoding, claim);
}

/** After a refusal the rest is read and dropped: closing instead would reset a client before it saw the reason. */
function receive(request: IncomingMessage, declared: number, claim: Claim): Promise<Buffer[]> {
  return new Promise((resolve, reject) => {
    let chunks: Buffer[] = [];
    let size = 0;
    const settle = (error?: unknown) => {
      request.off("data", take).off("end", settle).off("close", left).resume();
      if (error) reject(error);
      else resolve(chunks);
      chunks = [];
    };
    const left = () => settle(new FailureError({ kind: "cancelled", message: "The client left." }));
    const take = (chunk: Buffer) => {
      try {
        size += chunk.length;
        if (size > MAX_BODY_BYTES) throw tooLarge();
        if (size > declared) claim.grow(chunk.length);
        chunks.push(chunk);
      } catch (error) {
        settle(error);
      }
    };
    if (request.destroyed) left();
    else request.on("data", take).on("end", settle).on("close", left);
  });
}

let scratch: WeakRef<Buffer> | undefined;

/**
 * Joins the chunks in a buffer that the next call overwrites, so `use` must not keep it. The chunks are freed, and cannot
 * be used again. A fresh buffer for each long history would cost more in page faults than the copy does.
 */
export function withJoined<Result>(chunks: Buffer[], use: (bytes: Buffer) => Result): Result {
  const size = chunks.reduce((sum, chunk) => sum + chunk.length, 0);
  let buffer = scratch?.deref();
  if (buffer === undefined || buffer.length < size) {
    buffer = Buffer.allocUnsafeSlow(Math.ceil(size * 1.25));
    scratch = new WeakRef(buffer);
  }
  let offset = 0;
  for (const chunk of chunks) offset += chunk.copy(buffer, offset);
  free(chunks.splice(0));
  // A file saved on Windows may start with a byte order mark, which a parser may ignore: RFC 8259, section 8.1.
  const marked = size >= 3 && buffer.readUIntBE(0, 3) === 0xefbbbf;
  return use(buffer.subarray(marked ? 3 : 0, size));
}

const { port1: nowhere } = new MessageChannel();
nowhere.close();

/**
 * Memory that is transferred to a closed port is freed at once. Left to the collector, a few long histories would set off
 * a full collection, however little else had changed. Without this, the benchmark takes 6% more CPU over all, and 24% more
 * on growing threads of 4 MB.
 */
function free(chunks: readonly Buffer[]): void {
  const unshared = chunks.filter(({ length, buffer }) => length > Buffer.poolSize && length === buffer.byteLength);
  if (unshared.length > 0)
    nowhere.postMessage(
      null,
      unshared.map(({ buffer }) => buffer as ArrayBuffer),
    );
}
