import { RawJson } from "../../conversation/text.ts";
import { memoize } from "../../memo/memoize.ts";
import type { Writable, WritableObject } from "../../wire/json-write.ts";
import type { EncodedRequest } from "../codec.ts";
import { membersOf, plain } from "../members.ts";

/** Each is answered with "Unsupported parameter", or left out by the backend's other clients. */
const REFUSED = [
  ...[
    "max_output_tokens",
    "max_tool_calls",
    "metadata",
    "previous_response_id",
    "temperature",
    "top_p",
    "top_logprobs",
  ],
  ...["user", "safety_identifier", "truncation", "background"],
  ...["prompt_cache_retention", "prompt_cache_options", "prompt_cache_breakpoint"],
];
const LOSES_ID =
  /^(message|reasoning|(function|custom_tool|tool_search|web_search|local_shell)(_call|_call_output|_output))$/;

export function refusedByCodexBackend(body: WritableObject): string[] {
  const refused = REFUSED.filter((name) => body[name] !== undefined);
  const tier = plain(body.service_tier);
  return tier === undefined || tier === "priority" ? refused : [...refused, "service_tier"];
}

export interface NativeRules {
  /** Cures an old reply coming back for a new message, at the cost of cache hits. */
  readonly turnScoped: boolean;
  /** Unique to the turn. */
  readonly turn: string;
}

/**
 * The last word on a request to the native backend. It takes a body in any mix of bytes and plain values, since a hook
 * may have rewritten it.
 */
export function applyNativeRules(request: EncodedRequest, { turnScoped, turn }: NativeRules): EncodedRequest {
  const body: Record<string, Writable | undefined> = { ...request.body };
  for (const name of refusedByCodexBackend(body)) body[name] = undefined;
  if (!request.unary) Object.assign(body, { store: false, stream: true });
  if (Array.isArray(body.input)) {
    body.input = body.input.map((item) => (mayHaveId(item) ? withoutId(item) : item));
  }
  if (!turnScoped) return { ...request, body };
  body.prompt_cache_key = undefined;
  return { ...request, body, headers: { ...request.headers, "x-client-request-id": turn } };
}

/** Spares the many items that were built without an id a memo each. */
function mayHaveId(item: Writable): item is Writable & object {
  return item instanceof RawJson || membersOf(item)?.id !== undefined;
}

const withoutId = memoize((item: Writable & object): Writable => {
  const members = membersOf(item);
  if (members?.id === undefined || !LOSES_ID.test(String(plain(members.type) ?? "message"))) return item;
  return { ...members, id: undefined };
});
