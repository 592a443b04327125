import type { WebSocket } from "ws";
import type { Frame } from "../../conversation/events.ts";
import type { ReplyHeaders, ReplySink } from "../../turn/ports.ts";
import { asFields, asString, parseJson } from "../../wire/unknown.ts";

/** How far a client may fall behind before the upstream is paused. */
export const MAX_BEHIND_BYTES = 256 * 1024;

/** Sends one reply's events as messages. There are no headers on a socket, so `opened` is told of them instead. */
export function socketSink(
  socket: WebSocket,
  lane: string | undefined,
  opened?: (headers: ReplyHeaders) => void,
): ReplySink {
  const tag = lane === undefined ? undefined : `{"stream_id":${JSON.stringify(lane)},`;
  const send = (frames: readonly Frame[]) => {
    let written: Promise<void> | undefined;
    for (const { data } of frames) {
      const text = tag !== undefined && /^\s*\{\s*"/.test(data) ? tag + data.trimStart().slice(1) : data;
      if (socket.bufferedAmount + text.length < MAX_BEHIND_BYTES) socket.send(text);
      else written = new Promise((resolve) => socket.send(text, () => resolve()));
    }
    return written;
  };
  return {
    respond: (status, headers, body) => void send([{ data: errorFrame(status, headers, body) }]),
    open: (headers) => opened?.(headers),
    send,
    close() {},
  };
}

/** Codex ignores an error with no `status`, and reads the time to wait from `headers`. */
function errorFrame(status: number, all: ReplyHeaders, body: string): string {
  const fields = asFields(parseJson(body));
  const message = asString(fields?.error) ?? asString(fields?.detail) ?? asString(fields?.message) ?? body;
  const error = asFields(fields?.error) ?? { type: status < 500 ? "invalid_request_error" : "server_error", message };
  const { "content-type": _, ...headers } = all;
  return JSON.stringify({ type: "error", status, error, headers });
}
