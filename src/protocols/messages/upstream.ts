import type { ModelRequest } from "../../conversation/request.ts";
import type { Headers } from "../../wire/headers.ts";
import { asFields, asNumber, parseJson } from "../../wire/unknown.ts";
import type { EncodedRequest, UpstreamCodec } from "../codec.ts";
import { asStream } from "./as-stream.ts";
import { classify } from "./classify.ts";
import { encodeRequest } from "./encode.ts";
import { layout } from "./layout.ts";
import type { MessagesQuirks } from "./quirks.ts";
import { MessagesReader } from "./reader.ts";

/** The counter refuses what only steers generation. */
const UNCOUNTED = [
  "max_tokens",
  "stream",
  "metadata",
  "temperature",
  "top_p",
  "top_k",
  "stop_sequences",
  "service_tier",
];

export function createMessagesUpstream(quirks: MessagesQuirks): UpstreamCodec {
  const encode = (request: ModelRequest, clientHeaders: Headers) => encodeRequest(request, clientHeaders, quirks);
  const counter = {
    encode: (request: ModelRequest, clientHeaders: Headers) => forCounting(encode(request, clientHeaders)),
    read: (body: string) => asNumber(asFields(parseJson(body))?.input_tokens),
  };
  return {
    protocol: "messages",
    layout,
    capabilities: {
      images: quirks.images,
      files: quirks.images,
      webSearch: quirks.anthropic,
      deferredTools: quirks.deferredTools,
      compaction: false,
      prefill: quirks.prefill,
      exactCalls: quirks.anthropic,
      bindsReasoning: quirks.bindsThinking,
    },
    encode,
    asStream,
    createReader: ({ relay }) => new MessagesReader(relay),
    classify,
    counter,
  };
}

function forCounting(request: EncodedRequest): EncodedRequest {
  const body = Object.fromEntries(Object.entries(request.body).filter(([key]) => !UNCOUNTED.includes(key)));
  return { ...request, path: request.path.replace("/messages", "/messages/count_tokens"), body, unary: true };
}
