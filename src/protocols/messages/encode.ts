import { textMessage } from "../../conversation/items.ts";
import type { ModelRequest } from "../../conversation/request.ts";
import type { RawJson } from "../../conversation/text.ts";
import { type Headers, header } from "../../wire/headers.ts";
import type { WritableObject } from "../../wire/json-write.ts";
import { hasBreakpoint } from "../breakpoints.ts";
import type { EncodedRequest } from "../codec.ts";
import { jsonInstruction, splitInstructions } from "../instruction-text.ts";
import {
  BREAKPOINT,
  type Entry,
  groupItems,
  itemAt,
  loopOpensWithThinking,
  writeCachedEntry,
} from "./encode-history.ts";
import { encodeSettings } from "./encode-settings.ts";
import { encodeTools } from "./encode-tools.ts";
import { patchMembers } from "./patch-members.ts";
import type { MessagesQuirks } from "./quirks.ts";

const VERSION = "2023-06-01";
const INTERLEAVING_BETA = "interleaved-thinking-2025-05-14";
/** A history must open with the user. */
const OPENING = textMessage("user", "Begin.");
/** No model caches a prompt of fewer than about a thousand tokens. */
const CACHEABLE_BYTES = 4096;

interface Draft {
  readonly body: WritableObject;
  readonly entries: readonly Entry[];
  readonly beta?: string;
}

export function encodeRequest(request: ModelRequest, clientHeaders: Headers, quirks: MessagesQuirks): EncodedRequest {
  const losses = new Set<string>();
  const { body, entries, beta } =
    request.wire?.protocol === "messages"
      ? relay(request, request.wire, quirks, losses)
      : translate(request, quirks, losses);
  const clientBeta = header(clientHeaders, "anthropic-beta");
  const betas = clientBeta ?? beta;
  return {
    // Anthropic's SDKs add this query whenever they send betas.
    path: clientBeta === undefined ? "/v1/messages" : "/v1/messages?beta=true",
    headers: {
      "anthropic-version": header(clientHeaders, "anthropic-version") ?? VERSION,
      ...(betas !== undefined && { "anthropic-beta": betas }),
    },
    body: { ...body, model: quirks.model, stream: true },
    losses: [...losses],
    locate: (failure) => itemAt(entries, failure.message),
  };
}

function relay(
  request: ModelRequest,
  wire: NonNullable<ModelRequest["wire"]>,
  quirks: MessagesQuirks,
  losses: Set<string>,
): Draft {
  const entries = groupItems(request.items, quirks, losses);
  const members = patchMembers(request, wire, { quirks, budgetAllowed: loopOpensWithThinking(entries), losses });
  // At the top level the mark moves along by itself, and no entry's bytes have to change.
  if (quirks.anthropic && needsBreakpoint(request, wire.members, entries)) members.cache_control = BREAKPOINT;
  return { body: { model: quirks.model, ...members, messages: entries.map(({ json }) => json) }, entries };
}

/** A cache write costs extra, so a lone question, which nothing suggests will be continued, gets none. */
function needsBreakpoint(request: ModelRequest, members: ReadonlyMap<string, RawJson>, entries: readonly Entry[]) {
  if (members.has("cache_control") || (request.tools.length === 0 && entries.length < 3)) return false;
  let size = 0;
  for (const json of [members.get("system"), members.get("tools"), ...entries.map((entry) => entry.origin?.json)]) {
    if (hasBreakpoint(json)) return false;
    size += json?.size ?? 0;
  }
  return size >= CACHEABLE_BYTES;
}

function translate(request: ModelRequest, quirks: MessagesQuirks, losses: Set<string>): Draft {
  const { system, items } = splitInstructions(request);
  // The API has a JSON mode only with a schema.
  if (request.settings.format?.type === "json") system.push(jsonInstruction(request.settings.format));
  const entries = groupItems(items, quirks, losses);
  if (entries[0]?.role !== "user") entries.unshift(...groupItems([OPENING], quirks, losses));
  const tools = encodeTools(request.tools, quirks.anthropic);
  for (const loss of tools.losses) losses.add(loss);
  const context = { quirks, budgetAllowed: loopOpensWithThinking(entries), losses };
  const settings = encodeSettings(request.settings, tools.json !== undefined, context);

  // Three breakpoints: the instructions, which other threads share; the end, for the next turn to read; and the last
  // turn's end, since a lookup goes back only 20 blocks and a step with many calls adds more than that.
  const end = entries.findLastIndex((entry) => entry.role === "user");
  const earlierEnd = entries.findLastIndex((entry, at) => at < end && entry.role === "user");
  const blocks = system.map((text, at) => {
    return { type: "text", text, cache_control: at === system.length - 1 ? BREAKPOINT : undefined };
  });
  const body = {
    model: quirks.model,
    ...settings,
    tools: tools.json,
    system: blocks.length > 0 ? blocks : undefined,
    messages: entries.map((entry, at) => (at === end || at === earlierEnd ? writeCachedEntry(entry) : entry.json)),
  };
  const interleaves = quirks.interleavingBeta && settings.thinking?.type === "enabled";
  return { body, entries, beta: interleaves ? INTERLEAVING_BETA : undefined };
}
