import type { ModelRequest } from "../../conversation/request.ts";
import { asFields, asNumber, parseJson } from "../../wire/unknown.ts";
import type { EncodedRequest, UpstreamCodec } from "../codec.ts";
import { classify } from "./classify.ts";
import { encodeBody } from "./encode.ts";
import { layout } from "./layout.ts";
import type { GeminiQuirks } from "./quirks.ts";
import { GeminiReader } from "./reader.ts";

export function createGeminiUpstream(quirks: GeminiQuirks): UpstreamCodec {
  // The name comes from the client, and must stay one segment of the path.
  const path = `/models/${encodeURIComponent(quirks.model.toWellFormed())}`;
  const encodeCount = (request: ModelRequest): EncodedRequest => {
    const { body, losses } = encodeBody(request, quirks);
    // Tools and instructions are counted only in this form.
    const generateContentRequest = { model: `models/${quirks.model}`, ...body };
    return { path: `${path}:countTokens`, body: { generateContentRequest }, losses, unary: true };
  };
  return {
    protocol: "gemini",
    layout,
    capabilities: {
      images: quirks.images,
      files: quirks.images,
      webSearch: true,
      deferredTools: false,
      compaction: false,
      prefill: false,
    },
    encode: (request) => ({ path: `${path}:streamGenerateContent?alt=sse`, ...encodeBody(request, quirks) }),
    // Without `alt=sse`, which a proxy may drop, the chunks come as a list.
    asStream: (reply) => (reply.kind === "array" ? reply.list() : [reply]).map((chunk) => ({ data: String(chunk) })),
    createReader: () => new GeminiReader(),
    classify,
    counter: { encode: encodeCount, read: (body) => asNumber(asFields(parseJson(body))?.totalTokens) },
  };
}
