import { joined } from "../../memo/lists.ts";
import { anywhere, NO_KEY, sectionPass } from "../../memo/sections.ts";
import type { ClientCodec } from "../../protocols/codec.ts";
import { previousResponseNotFound, type ResponsesRequest } from "../../protocols/responses/decode.ts";
import { itemType } from "../../protocols/responses/decode-items.ts";
import type { Caller } from "../../turn/ports.ts";
import { Body } from "../../wire/body.ts";
import { Json } from "../../wire/json.ts";
import { writeJson } from "../../wire/json-write.ts";
import { MAX_BODY_BYTES, tooLarge } from "../body/limit.ts";
import type { Services } from "../services.ts";
import { isStorableId, loadHistory, loadItems } from "./stored.ts";

/** A response's input and output, and the thread that it was part of. */
export interface Past {
  readonly history: readonly Json[];
  readonly thread: string | undefined;
}

export interface Expanded {
  readonly client: ResponsesRequest;
  /** The whole input, as if the client had sent it. */
  readonly input: readonly Json[];
}

/**
 * Decodes a request with all that it refers to put in place, so that it can go to any provider. `recent` finds a response
 * that is held outside the store.
 */
export async function expandRequest(
  services: Services,
  { caller, codec, body }: { caller: Caller; codec: ClientCodec; body: Body },
  recent?: (id: string) => Past | undefined,
): Promise<Expanded> {
  const previousResponseId = body.get("previous_response_id")?.string();
  const own = await resolveReferences(services, caller.tenant, body);
  if (previousResponseId === undefined && own.thread === undefined) {
    return { client: codec.decode(body, caller.headers), input: own.history };
  }
  let past: Past | undefined;
  if (previousResponseId !== undefined) {
    past = recent?.(previousResponseId) ?? (await storedPast(services, caller.tenant, previousResponseId));
    if (past === undefined) throw previousResponseNotFound(previousResponseId);
  }
  const input = [...(past?.history ?? []), ...own.history];
  const members = new Map(body.members);
  members.delete("previous_response_id");
  members.delete("input");
  const whole = new Body(members, input);
  if (whole.size > MAX_BODY_BYTES) throw tooLarge(" with the history that it refers to");
  const client = codec.decode(whole, caller.headers);
  const hints = { ...client.hints, thread: client.hints.thread ?? past?.thread ?? own.thread };
  return { client: { ...client, hints, previousResponseId }, input };
}

/** What a later request that continues this response stands on. */
export function historyAfter(input: readonly Json[], output: readonly Json[]): Json[] {
  const asked = input.at(-1);
  return [...(asked !== undefined && itemType(asked) === "compaction_trigger" ? input.slice(0, -1) : input), ...output];
}

async function storedPast(services: Services, tenant: string, id: string): Promise<Past | undefined> {
  const stored = await loadHistory(services, tenant, id);
  return stored && { thread: stored.thread, history: historyAfter(stored.input, stored.output) };
}

function ownInput(body: Body): readonly Json[] {
  if (body.history !== undefined) return body.history;
  const input = body.get("input");
  if (input === undefined) return [];
  if (input.kind !== "string") throw input.invalid("must be a string or an array");
  return [Json.parse(writeJson({ type: "message", role: "user", content: input }), "input")];
}

const referencesIn = sectionPass(anywhere, (section: readonly Json[]) =>
  section.flatMap((entry) => referenceIn(entry) ?? []),
);

/** `thread` is set if any was found. A reference that is not found stays, for the decoder to refuse. */
async function resolveReferences(services: Services, tenant: string, body: Body): Promise<Past> {
  const history = ownInput(body);
  const ids = joined(referencesIn(history, NO_KEY));
  if (ids.length === 0) return { history, thread: undefined };
  const found = await loadItems(services, tenant, ids);
  const stored = history.map((entry) => found.get(referenceIn(entry) ?? ""));
  return {
    history: history.map((entry, at) => stored[at]?.item ?? entry),
    thread: stored.findLast((item) => item !== undefined)?.thread,
  };
}

/** Reasoning that has an id and nothing to verify is a reference too. */
function referenceIn(entry: Json): string | undefined {
  const type = itemType(entry);
  const refers = type === "item_reference" || (type === "reasoning" && entry.get("encrypted_content") === undefined);
  const id = refers ? entry.get("id")?.string() : undefined;
  return id !== undefined && isStorableId(id) ? id : undefined;
}
