import type { Usage } from "../conversation/events.ts";
import { failureOf } from "../conversation/failure.ts";
import type { ModelRequest } from "../conversation/request.ts";
import type { EncodedRequest } from "../protocols/codec.ts";
import type { Target } from "../providers/target.ts";
import type { AttemptRecord } from "../store/records/turn.ts";
import type { Headers } from "../wire/headers.ts";
import type { TurnContext } from "./context.ts";
import { type Batch, readReply } from "./read-reply.ts";

export interface Call extends Pick<AttemptRecord, "cause" | "losses" | "decisions"> {
  readonly target: Target;
  readonly request: ModelRequest;
  readonly encoded: EncodedRequest;
  /** The client's, as far as this target may have them. */
  readonly headers: Headers;
}

/** Sends one request, has `consume` read the reply, and records the attempt however it ends. */
export async function call<Result extends { readonly usage: Usage | undefined }>(
  { input, transaction, recorder, config, signal }: TurnContext,
  { target, request, encoded, headers, ...facts }: Call,
  consume: (batches: AsyncIterable<Batch>, headers: Headers) => Promise<Result>,
): Promise<Result> {
  const finish = recorder.attempt(target, facts);
  const reader = target.codec.createReader({ relay: request.wire !== undefined, request });
  try {
    const reply = await target.send(encoded, {
      clientProtocol: input.client.protocol,
      clientHeaders: headers,
      thread: transaction.key.thread,
      turn: input.id,
      signal,
    });
    const limits = { unary: encoded.unary ?? false, maxBytes: config.limits.replyBytes };
    const batches = readReply(reply, reader, { ...limits, asStream: target.codec.asStream });
    const result = await consume(batches, reply.headers);
    finish(result.usage ?? reader.usage);
    return result;
  } catch (thrown) {
    const error = signal.aborted ? signal.reason : thrown;
    finish(reader.usage, failureOf(error));
    throw error;
  }
}
