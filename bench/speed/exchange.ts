import { Agent, request } from "node:http";
import type { Client } from "./clients/client.ts";

const SILENCE_MS = 120_000;
/** With a timeout, Node drops an idle connection before the server's announced limit. */
const agent = new Agent({ keepAlive: true, maxFreeSockets: 2048, timeout: SILENCE_MS });

export interface Exchanged {
  /** The data of each server-sent event. */
  readonly events: readonly string[];
  readonly firstDeltaMs: number;
}

/** One streamed request. Its clock starts once the body is ready to be written. */
export function exchange(url: string, client: Client, thread: string, pieces: readonly Buffer[]): Promise<Exchanged> {
  const body = Buffer.concat(pieces);
  const headers = { ...client.headers(thread), "content-type": "application/json", "content-length": body.length };
  const chunks: Buffer[] = [];
  let firstDeltaMs = Number.NaN;
  const startedAt = performance.now();
  return new Promise((resolve, reject) => {
    const outgoing = request(url + client.path, { method: "POST", agent, headers }, (reply) => {
      reply.on("error", reject).on("data", (chunk: Buffer) => {
        chunks.push(chunk);
        if (Number.isNaN(firstDeltaMs) && Buffer.concat(chunks.slice(-2)).includes(client.textDelta))
          firstDeltaMs = performance.now() - startedAt;
      });
      reply.on("end", () => {
        const text = Buffer.concat(chunks).toString();
        if (reply.statusCode !== 200) return reject(new Error(`status ${reply.statusCode}: ${text.slice(0, 300)}`));
        const lines = text.split("\n").filter((line) => line.startsWith("data: {"));
        resolve({ events: lines.map((line) => line.slice("data: ".length)), firstDeltaMs });
      });
    });
    outgoing.on("timeout", () => outgoing.destroy(new Error("no answer in time")));
    outgoing.on("error", reject).end(body);
  });
}
