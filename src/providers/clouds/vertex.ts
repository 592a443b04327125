import type { ProviderConfig } from "../../config/schema.ts";
import { errorIn } from "../../protocols/gemini/classify.ts";
import { Json } from "../../wire/json.ts";
import { patchJson, type WritableObject, writeJson } from "../../wire/json-write.ts";
import { asString, parseJson } from "../../wire/unknown.ts";
import { type Carrier, type Outgoing, pathSegment } from "./carrier.ts";
import { type Hosting, hostedClaude, isCount, versionOf } from "./claude.ts";

const CLAUDE: Hosting = {
  betas: ["claude-code", "web-search"],
  webSearch: true,
  readError: (status, _headers, body) => ({ status, message: asString(errorIn(parseJson(body))?.message) }),
};

/** Claude Code asks for Anthropic's names, which have a dash before the date. */
export function vertexName(model: string): string {
  return model.startsWith("claude-") ? model.replace(/-(\d{8})$/, "@$1") : model;
}

export function vertexCarrier({ type }: ProviderConfig, model: string): Carrier {
  if (type === "gemini") return { wrap: (request) => ({ ...request, body: geminiBody(request.body) }) };
  return { fit: (codec) => hostedClaude(codec, CLAUDE), wrap: (request) => asRawPrediction(request, model) };
}

function asRawPrediction(request: Outgoing, model: string): Outgoing {
  const body = { ...request.body, anthropic_version: versionOf(request.headers, "vertex-2023-10-16") };
  const headers = { ...request.headers, "anthropic-version": undefined };
  if (isCount(request)) return { ...request, path: "/models/count-tokens:rawPredict", headers, body };
  return { path: `/models/${pathSegment(model)}:streamRawPredict`, headers, body: { ...body, model: undefined } };
}

/** Vertex counts a request that is not nested in another, and has no switch to show its searches beside functions. */
function geminiBody(body: WritableObject): WritableObject {
  if (body.generateContentRequest !== undefined) {
    const counted = Json.parse(writeJson(body.generateContentRequest));
    const member = (key: string) => counted.get(key);
    return { contents: member("contents"), systemInstruction: member("systemInstruction"), tools: member("tools") };
  }
  if (body.toolConfig === undefined) return body;
  return {
    ...body,
    toolConfig: patchJson(writeJson(body.toolConfig), { includeServerSideToolInvocations: undefined }),
  };
}
