import type { ClientCodec } from "../codec.ts";
import { CompactWriter } from "./compact-writer.ts";
import { decodeRequest } from "./decode.ts";
import { encodeFailure } from "./write-failure.ts";
import { ResponsesWriter } from "./writer.ts";

export const responsesClient: ClientCodec = {
  protocol: "responses",
  historyKey: "input",
  failsInStream: true,
  decode: (body, headers) => decodeRequest(body, headers, "responses"),
  createWriter: (request, reply) => new ResponsesWriter(request, reply),
  encodeFailure,
};

/** For `/v1/responses/compact`. */
export const compactClient: ClientCodec = {
  ...responsesClient,
  decode: (body, headers) => decodeRequest(body, headers, "compact"),
  createWriter: (request, reply) => new CompactWriter(request, reply),
};
