import type { ClientCodec } from "../codec.ts";
import { decodeRequest } from "./decode-request.ts";
import { encodeFailure } from "./failures.ts";
import { ChatWriter } from "./write-reply.ts";

export const chatClient: ClientCodec = {
  protocol: "chat",
  historyKey: "messages",
  decode: decodeRequest,
  createWriter: (request, reply) => new ChatWriter(request, reply),
  encodeFailure,
};
