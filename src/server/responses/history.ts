import { declaredThread } from "../../continuity/thread-id.ts";
import type { ClientCodec } from "../../protocols/codec.ts";
import { previousResponseNotFound, type ResponsesRequest } from "../../protocols/responses/decode.ts";
import { itemType } from "../../protocols/responses/decode-items.ts";
import { readHints } from "../../protocols/responses/hints.ts";
import type { Caller } from "../../turn/ports.ts";
import { Body } from "../../wire/body.ts";
import { Json } from "../../wire/json.ts";
import { writeJson } from "../../wire/json-write.ts";
import { LIMITS, tooManyEntries, tooManyValues } from "../../wire/limits.ts";
import { MAX_BODY_BYTES, tooLarge } from "../body/limit.ts";
import type { Claim } from "../capacity.ts";
import type { Services } from "../services.ts";
import { resolveReferences } from "./references.ts";
import { loadHistory } from "./stored.ts";

/** A response's input and output, and the thread that it was part of. */
export interface Past {
  readonly history: readonly Json[];
  readonly thread: string | undefined;
}

export interface Expanded {
  readonly client: ResponsesRequest;
  /** The whole input, as if the client had sent it. */
  readonly input: readonly Json[];
  /** The body with that input. */
  readonly whole: Body;
}

export interface Unexpanded {
  readonly caller: Caller;
  readonly codec: ClientCodec;
  readonly body: Body;
  /** It holds the body's own bytes already, and grows by all that is put in. */
  readonly claim?: Claim;
}

/**
 * Decodes a request with all that it refers to put in place, so that it can go to any provider. `recent` finds a response
 * that is held outside the store.
 */
export async function expandRequest(
  services: Services,
  { caller, codec, body, claim }: Unexpanded,
  recent?: (id: string) => Past | undefined,
): Promise<Expanded> {
  const { tenant, headers } = caller;
  let counted = 0;
  const admit = (added: number) => {
    if (body.size + added > MAX_BODY_BYTES) throw tooLarge(" with the history that it refers to");
    claim?.grow(Math.max(0, added - counted));
    counted = added;
  };
  const previousResponseId = body.get("previous_response_id")?.string();
  let past: Past | undefined;
  if (previousResponseId !== undefined) {
    past = recent?.(previousResponseId) ?? pastOf(await loadHistory(services, tenant, previousResponseId, admit));
    if (past === undefined) throw previousResponseNotFound(previousResponseId);
  }
  const thread = () => declaredThread(headers, readHints(body, headers, []))?.id ?? past?.thread;
  const own = await resolveReferences(services, { tenant, past: past?.history ?? [], thread }, ownInput(body));
  if (past === undefined && own.thread === undefined)
    return { client: codec.decode(body, headers), input: own.history, whole: body };

  const input = [...(past?.history ?? []), ...own.history];
  const whole = withInput(body, input);
  admit(whole.size - body.size);
  const client = codec.decode(whole, headers);
  const hints = { ...client.hints, thread: client.hints.thread ?? past?.thread ?? own.thread };
  return { client: { ...client, hints, previousResponseId }, input, whole };
}

/** The body as if the client had sent the whole input, and within the limits that it would have met then. */
function withInput(body: Body, input: readonly Json[]): Body {
  if (input.length > LIMITS.history) throw tooManyEntries("input", LIMITS.history);
  if (input.reduce((sum, entry) => sum + entry.valueCount, 0) > LIMITS.values) throw tooManyValues();
  const members = new Map(body.members);
  members.delete("previous_response_id");
  members.delete("input");
  return new Body(members, input);
}

/** What a later request that continues this response stands on. */
export function historyAfter(input: readonly Json[], output: readonly Json[]): Json[] {
  const asked = input.at(-1);
  return [...(asked !== undefined && itemType(asked) === "compaction_trigger" ? input.slice(0, -1) : input), ...output];
}

function pastOf(stored: Awaited<ReturnType<typeof loadHistory>>): Past | undefined {
  return stored && { thread: stored.thread, history: historyAfter(stored.input, stored.output) };
}

function ownInput(body: Body): readonly Json[] {
  if (body.history !== undefined) return body.history;
  const input = body.get("input");
  if (input === undefined) return [];
  if (input.kind !== "string") throw input.invalid("must be a string or an array");
  return [Json.parse(writeJson({ type: "message", role: "user", content: input }), "input")];
}
