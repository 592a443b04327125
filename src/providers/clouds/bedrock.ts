import type { ProviderConfig } from "../../config/schema.ts";
import type { EncodedRequest, UpstreamCodec } from "../../protocols/codec.ts";
import { header } from "../../wire/headers.ts";
import { Json } from "../../wire/json.ts";
import { patchJson, type Writable, writeJson } from "../../wire/json-write.ts";
import { asFields, asNumber, parseJson } from "../../wire/unknown.ts";
import { readBedrockError } from "./bedrock-errors.ts";
import { asServerSentEvents } from "./bedrock-stream.ts";
import { type Carrier, type Outgoing, pathSegment } from "./carrier.ts";
import { betasOf, hostedClaude, isCount, versionOf } from "./claude.ts";

/** Opus 4.7 and later, Haiku 4.5 and all from version 5, named with no region and no revision. */
const ON_MANTLE = /^anthropic\.claude-(opus-4-[7-9]|haiku-4-5|[a-z]+-([5-9](-\d)?|preview))$/;
const EVENT_STREAM = "application/vnd.amazon.eventstream";
const COUNTED_MAX_TOKENS = 1024;

/** Claude Code asks for Anthropic's names. An older model's name on Bedrock picks a region, which is the user's to do. */
export function bedrockName(model: string): string {
  const name = `anthropic.${model.replace(/-\d{8}$/, "")}`;
  return ON_MANTLE.test(name) ? name : model;
}

/** Bedrock has two endpoints: Mantle, which takes each vendor's protocol as it is, and the older InvokeModel. */
export function bedrockCarrier({ type, baseUrl, invokeUrl }: ProviderConfig, model: string): Carrier {
  if (type !== "anthropic") return { service: /\bbedrock-runtime\b/.test(baseUrl) ? "bedrock" : "bedrock-mantle" };
  if (invokeUrl === undefined || (invokeUrl !== baseUrl && ON_MANTLE.test(model))) {
    const hosting = { betas: ["claude-code", "fine-grained-tool-streaming", "tool-examples"], webSearch: false };
    return {
      service: "bedrock-mantle",
      fit: (codec) => hostedClaude(codec, { ...hosting, readError: readBedrockError }),
    };
  }
  return {
    baseUrl: invokeUrl,
    service: "bedrock",
    fit: fitToInvoke,
    wrap: (request) => asInvocation(request, model),
    unwrap: (reply) =>
      header(reply.headers, "content-type")?.includes(EVENT_STREAM)
        ? { headers: reply.headers, body: asServerSentEvents(reply.body) }
        : reply,
  };
}

function fitToInvoke(plain: UpstreamCodec): UpstreamCodec {
  const codec = hostedClaude(plain, {
    betas: [
      "fine-grained-tool-streaming",
      "tool-examples",
      "mid-conversation-tool-changes",
      "mid-conversation-output-config",
    ],
    webSearch: false,
    readError: readBedrockError,
    finish: withBreakpointOnBlock,
  });
  const read = (body: string) => asNumber(asFields(parseJson(body))?.inputTokens);
  return { ...codec, counter: codec.counter && { ...codec.counter, read } };
}

/** InvokeModel refuses a `cache_control` at the top level, which stands for one on the last block. */
function withBreakpointOnBlock(request: EncodedRequest): EncodedRequest {
  const { cache_control, ...body } = request.body;
  if (cache_control === undefined || !Array.isArray(body.messages)) return request;
  const messages: readonly Writable[] = body.messages;
  const last = Json.parse(writeJson(messages.at(-1) ?? {}));
  const content = last.get("content");
  const blocks =
    content?.kind === "string" ? [Json.parse(writeJson({ type: "text", text: content }))] : content?.list();
  const end = blocks?.at(-1);
  if (blocks === undefined || end === undefined || end.get("cache_control")) return { ...request, body };
  const marked = patchJson(last, { content: [...blocks.slice(0, -1), patchJson(end, { cache_control })] });
  return { ...request, body: { ...body, messages: messages.with(-1, marked) } };
}

function asInvocation(request: Outgoing, model: string): Outgoing {
  const { model: _model, stream: _stream, ...members } = request.body;
  const betas = betasOf(request.headers);
  const anthropic_version = versionOf(request.headers, "bedrock-2023-05-31");
  const body = { ...members, anthropic_version, anthropic_beta: betas.length > 0 ? betas : undefined };
  const headers = {
    ...request.headers,
    "anthropic-version": undefined,
    "anthropic-beta": undefined,
    accept: "application/json",
  };
  if (!isCount(request)) return { path: `/model/${pathSegment(model)}/invoke-with-response-stream`, headers, body };

  // The counter wants a whole request, with a limit above any thinking budget, and a model with no region before it.
  const budget = Json.parse(writeJson(members.thinking ?? {})).value();
  const max_tokens = Math.max(COUNTED_MAX_TOKENS, (asNumber(asFields(budget)?.budget_tokens) ?? 0) + 1);
  const { bytes, start, end } = writeJson({ ...body, max_tokens });
  const path = `/model/${pathSegment(model.replace(/^[a-z-]+\.(?=anthropic\.)/, ""))}/count-tokens`;
  return {
    path,
    headers,
    body: { input: { invokeModel: { body: bytes.toString("base64", start, end) } } },
  };
}
