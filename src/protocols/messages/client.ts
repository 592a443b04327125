import type { ClientCodec } from "../codec.ts";
import { decodeRequest } from "./decode.ts";
import { encodeFailure } from "./encode-failure.ts";
import { MessagesWriter } from "./writer.ts";

export const messagesClient: ClientCodec = {
  protocol: "messages",
  historyKey: "messages",
  decode: decodeRequest,
  createWriter: (request, { token }) => new MessagesWriter(request, token),
  encodeFailure,
};
