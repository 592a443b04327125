import { FailureError } from "../../conversation/failure.ts";
import { Body } from "../../wire/body.ts";
import type { Headers } from "../../wire/headers.ts";
import { Json } from "../../wire/json.ts";
import { asFields } from "../../wire/unknown.ts";

const STREAM = Json.parse("true", "stream");
/** How Codex names a header that it has to send in a message's `client_metadata`. */
const HEADER_PREFIX = "ws_request_header_";
const PER_TURN_HEADERS = ["x-codex-turn-metadata", "x-codex-window-id", "x-codex-turn-state"];
/** A message may set only headers of these kinds: never a credential, nor one that the gateway acts on. */
const SETTABLE = /^(x-codex-[a-z0-9-]+|x-openai-internal-[a-z0-9-]+|traceparent|tracestate)$/;

export function refusal(code: string, message: string, param?: string): FailureError {
  return new FailureError({ kind: "invalid_request", code, message, param });
}

export function laneOf(message: Body): string | undefined {
  const lane = message.get("stream_id");
  if (lane === undefined) return undefined;
  if (lane.kind === "string" && /^[\w.-]{1,256}$/.test(lane.string())) return lane.string();
  throw refusal("invalid_stream_id", "'stream_id' must be 1 to 256 letters, digits, '_', '.' or '-'.", "stream_id");
}

/** The body that the message would have had over HTTP. */
export function httpBody(message: Body): Body {
  const members = new Map(message.members);
  for (const key of ["type", "stream_id", "generate"]) members.delete(key);
  return new Body(members.set("stream", STREAM), message.history);
}

/** The headers that the message would have had over HTTP, which is how it goes upstream. */
export function httpHeaders(handshake: Headers, message: Body): Record<string, Headers[string]> {
  const headers = Object.fromEntries(
    Object.entries(handshake).filter(([name]) => !/^(sec-websocket-|upgrade$|connection$)/.test(name)),
  );
  const betas = String(handshake["openai-beta"] ?? "").split(/\s*,\s*/);
  headers["openai-beta"] = betas.filter((beta) => !beta.startsWith("responses_websockets")).join(",");
  if (headers["openai-beta"] === "") delete headers["openai-beta"];
  for (const [key, value] of Object.entries(asFields(message.get("client_metadata")?.value()) ?? {})) {
    const isHeader = key.startsWith(HEADER_PREFIX) || PER_TURN_HEADERS.includes(key);
    const name = key.replace(HEADER_PREFIX, "").replaceAll("_", "-");
    if (!isHeader || !SETTABLE.test(name) || typeof value !== "string") continue;
    if (/^[ -~]{0,8192}$/.test(value)) headers[name] = value;
    else delete headers[name];
  }
  return headers;
}
