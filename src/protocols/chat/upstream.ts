import type { UpstreamCodec } from "../codec.ts";
import { asStream } from "./as-stream.ts";
import { encodeRequest } from "./encode-request.ts";
import { classify } from "./failures.ts";
import { layout } from "./layout.ts";
import type { ChatQuirks } from "./quirks.ts";
import { ChatReader } from "./read-reply.ts";

export function createChatUpstream(quirks: ChatQuirks): UpstreamCodec {
  return {
    protocol: "chat",
    layout,
    capabilities: {
      images: quirks.images,
      files: quirks.files,
      webSearch: quirks.searchTool !== undefined,
      deferredTools: false,
      compaction: false,
      prefill: quirks.prefill,
    },
    encode: (request) => encodeRequest(request, quirks),
    asStream,
    createReader: ({ relay }) => new ChatReader(relay),
    classify,
  };
}
