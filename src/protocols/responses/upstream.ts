import type { Failure } from "../../conversation/failure.ts";
import type { Item } from "../../conversation/items.ts";
import type { ModelRequest } from "../../conversation/request.ts";
import type { FunctionTool } from "../../conversation/tools.ts";
import { Json } from "../../wire/json.ts";
import type { Writable } from "../../wire/json-write.ts";
import { asFields, asNumber, parseJson } from "../../wire/unknown.ts";
import type { EncodedRequest, UpstreamCodec } from "../codec.ts";
import { plain } from "../members.ts";
import { asStream } from "./as-stream.ts";
import { buildTools } from "./build.ts";
import { classify } from "./classify.ts";
import { encodeItems } from "./encode-items.ts";
import { buildParameters, fitParameters, type Parameters } from "./encode-parameters.ts";
import { layout } from "./layout.ts";
import type { ResponsesQuirks } from "./quirks.ts";
import { ResponsesReader } from "./reader.ts";

export function createResponsesUpstream(quirks: ResponsesQuirks): UpstreamCodec {
  return {
    protocol: "responses",
    layout,
    capabilities: quirks.capabilities,
    encode: (request) => encode(request, quirks),
    asStream,
    createReader: ({ relay, request }) => new ResponsesReader(relay, request),
    classify,
    counter: quirks.codexBackend
      ? undefined
      : {
          encode: (request) => forCounting(encode(request, quirks)),
          read: (body) => asNumber(asFields(parseJson(body))?.input_tokens),
        },
  };
}

/** The counter takes only what the model reads. */
function forCounting({ body, losses }: EncodedRequest): EncodedRequest {
  const { model, instructions, input, tools, tool_choice, text } = body;
  const counted = { model, instructions, input, tools, tool_choice, text };
  return { path: "/responses/input_tokens", body: counted, losses, unary: true };
}

function encode(request: ModelRequest, quirks: ResponsesQuirks): EncodedRequest {
  const losses = new Set<string>();
  const wire = request.wire?.protocol === "responses" ? request.wire : undefined;
  const parameters = wire ? Object.fromEntries(wire.members) : buildParameters(request, losses);
  const body: Parameters = { model: undefined, ...parameters };
  body.model = quirks.model;
  fitParameters(body, request.settings, quirks, losses);
  const stored = !quirks.codexBackend && plain(body.store) !== false;
  const input = encodeItems(request, quirks, stored, losses);
  if (wire?.addedTools?.length) addTools(body, input, wire.addedTools, request.items[0]?.type === "tools");
  const locate = (failure: Failure) => locateItem(request.items, failure);
  if (request.compaction === "endpoint") {
    const kept = wire ? { ...body, stream: undefined } : { model: body.model, instructions: body.instructions };
    return { path: "/responses/compact", body: { ...kept, input }, unary: true, losses: [...losses], locate };
  }
  if (request.compaction === "trigger") input.push({ type: "compaction_trigger" });
  if (quirks.codexBackend) body.store = false;
  return { path: "/responses", body: { ...body, stream: true, input }, losses: [...losses], locate };
}

/** Ours go where the client put its own: Codex's lite dialect has them at the head of the history instead. */
function addTools(body: Parameters, input: Writable[], added: readonly FunctionTool[], inHistory: boolean): void {
  const tools = buildTools(added, []);
  const own = body.tools instanceof Json && body.tools.kind === "array" ? body.tools.list() : undefined;
  if (own === undefined && inHistory) input.splice(1, 0, { type: "additional_tools", role: "developer", tools });
  else body.tools = [...(own ?? []), ...tools];
}

/** A refusal names an item by its id, or shows only the two ends of its blob. */
function locateItem(items: readonly Item[], { message }: Failure): Item | undefined {
  const words = new Set(message.match(/[\w-]+/g));
  const named = items.find((item) => item.id?.includes("_") && words.has(item.id));
  if (named !== undefined) return named;
  const [, head, tail] = /([\w=+/-]+)\.\.\.([\w=+/-]+)/.exec(message) ?? [];
  if (head === undefined || tail === undefined) return undefined;
  const matching = items.filter((item) => sealsOf(item).some((seal) => seal.startsWith(head) && seal.endsWith(tail)));
  return matching.length === 1 ? matching[0] : undefined;
}

function sealsOf(item: Item): string[] {
  if (item.type === "message") return item.parts.flatMap((part) => (part.type === "sealed" ? String(part.seal) : []));
  return "seal" in item && item.seal !== undefined ? [String(item.seal)] : [];
}
