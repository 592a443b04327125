import type { ServerResponse } from "node:http";
import { type Failure, statusOf } from "../conversation/failure.ts";
import type { ClientCodec } from "../protocols/codec.ts";
import type { ReplyHeaders, ReplySink } from "../turn/ports.ts";
import { formatSse } from "../wire/sse.ts";

/** How far a client may fall behind before the upstream is paused. Node's own mark is passed by any burst. */
const MAX_BEHIND_BYTES = 256 * 1024;

export function respond(response: ServerResponse, status: number, headers: ReplyHeaders, body: string): void {
  if (response.headersSent) return void response.destroy();
  const length = Buffer.byteLength(body);
  writeHead(response, status, { "content-type": "application/json", ...headers, "content-length": String(length) });
  response.end(body);
}

export function respondJson(response: ServerResponse, value: unknown): void {
  respond(response, 200, { "cache-control": "no-store" }, JSON.stringify(value));
}

/** For routes of no one protocol. OpenAI's clients, Anthropic's and our own all find the message in it. */
export const encodePlainFailure: ClientCodec["encodeFailure"] = (failure: Failure) => {
  const { kind, message, code, param, retryAfterMs } = failure;
  const headers: Record<string, string> = {};
  if (retryAfterMs !== undefined) headers["retry-after"] = String(Math.ceil(retryAfterMs / 1000));
  if (kind === "unauthenticated") headers["www-authenticate"] = "Bearer";
  const body = JSON.stringify({ type: "error", error: { type: kind, message, code, param } });
  return { status: statusOf(failure), headers, body };
};

/** Aborts if the client leaves before it has the whole response. */
export function hangUpOf(response: ServerResponse): AbortSignal {
  const left = new AbortController();
  response.once("close", () => response.writableFinished || left.abort());
  return left.signal;
}

export function httpSink(response: ServerResponse): ReplySink {
  let caughtUp: Promise<void> | undefined;
  const gone = () => response.destroyed || response.writableEnded;
  return {
    respond: (status, headers, body) => respond(response, status, headers, body),
    open(headers) {
      writeHead(response, 200, {
        ...headers,
        "content-type": "text/event-stream; charset=utf-8",
        "cache-control": "no-cache, no-transform",
        // Otherwise nginx holds the events back.
        "x-accel-buffering": "no",
      });
    },
    send(frames) {
      if (gone() || frames.length === 0) return caughtUp;
      if (response.write(formatSse(frames)) || response.writableLength < MAX_BEHIND_BYTES) return caughtUp;
      caughtUp ??= new Promise((resolve) => {
        const settle = () => {
          response.off("drain", settle).off("close", settle);
          caughtUp = undefined;
          resolve();
        };
        response.on("drain", settle).on("close", settle);
      });
      return caughtUp;
    },
    close() {
      if (!gone()) response.end();
    },
  };
}

function writeHead(response: ServerResponse, status: number, headers: ReplyHeaders): void {
  for (const [name, value] of Object.entries(headers)) {
    try {
      response.setHeader(name, value);
    } catch {
      // A value from a client or a provider that HTTP cannot carry. The reply matters more than the header.
    }
  }
  response.writeHead(status);
}
