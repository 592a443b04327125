import type { FailureKind } from "../../conversation/failure.ts";
import { callIds, historyFaults } from "./histories.ts";
import { effort, outputLimit, room } from "./limits.ts";
import { omissions } from "./omissions.ts";
import { NOT_TAKEN, type Refusal, type Repair, repairOf } from "./refusal.ts";
import { schemaFaults, schemaGuesses } from "./schemas.ts";

type Reader = (refusal: Refusal) => Repair[];

/** The closed list of repairs. Those that keep more of what the client asked for come first. */
const READERS: readonly Reader[] = [
  room,
  betas,
  outputLimit,
  forcedTool,
  effort,
  schemaFaults,
  unknownFields,
  callIds,
  historyFaults,
  omissions,
  schemaGuesses,
];

/** llama.cpp answers 500 when a chat template objects, and OpenRouter 404 when no provider takes a parameter. */
const READERS_FOR: Partial<Record<FailureKind, readonly Reader[]>> = {
  invalid_request: READERS,
  context_overflow: [room],
  provider_error: [callIds, historyFaults, schemaFaults, omissions],
  not_found: [forcedTool, omissions],
};

/**
 * Reads a refusal, in whatever words, and proposes one change. It is pure. A reader may propose what the request has no
 * need of, so `changesRequest` picks the first that would make it another.
 */
export function proposeRepair(refusal: Refusal, changesRequest: (repair: Repair) => boolean): Repair | undefined {
  for (const read of READERS_FOR[refusal.failure.kind] ?? []) {
    const repair = read(refusal).find(changesRequest);
    if (repair !== undefined) return repair;
  }
  return undefined;
}

/** These words leave no doubt, whatever else the refusal says: Google's opens with "Invalid JSON payload". */
function unknownFields(refusal: Refusal): Repair[] {
  const isPlain = refusal.says(
    /(unknown|unrecognized|unsupported|extra\w*).(request )?(name|field|param|arg|prop|input|key|forbidden)/,
  );
  return isPlain ? omissions(refusal) : [];
}

function betas({ encoded, words }: Refusal): Repair[] {
  const sent = encoded.headers?.["anthropic-beta"]?.split(/\s*,\s*/) ?? [];
  // What follows the complaint may be a list of the betas that the server does take.
  const [complaint = ""] = words.split(/\b(?:supported|valid|allowed|available) (?:betas|values|flags)/);
  const named = sent.filter((beta) => /^[\w.-]{1,100}$/.test(beta) && complaint.includes(beta.toLowerCase()));
  return named.length > 0 ? [{ mends: named.map((beta) => ({ type: "beta", beta })), holdsFor: "model" }] : [];
}

function forcedTool(refusal: Refusal): Repair[] {
  if (!refusal.says(/tool.?choice|forc\w+ (a )?(tool|function)|function.?calling.?config/)) return [];
  const inWords = repairOf({ type: "forced_tool", by: "instruction" });
  if (!refusal.says(/think|reason|思考/))
    return refusal.says(NOT_TAKEN) || refusal.says(/only.{0,20}auto/) ? [inWords] : [];
  const switches = refusal.says(/enable_thinking/) || "enable_thinking" in refusal.encoded.body;
  return [repairOf({ type: "forced_tool", by: switches ? "enable_thinking" : "thinking" }), inWords];
}
