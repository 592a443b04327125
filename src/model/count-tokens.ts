import { text } from "node:stream/consumers";
import { FailureError } from "../conversation/failure.ts";
import type { ModelRequest } from "../conversation/request.ts";
import { adapt } from "../protocols/adapt.ts";
import type { SendContext, Target } from "../providers/target.ts";

/** The provider's own count, if it gives one. A count is free, so it is neither retried nor recorded. */
export async function askTokenCount(
  target: Target,
  counted: ModelRequest,
  context: SendContext,
): Promise<number | undefined> {
  const { codec } = target;
  if (codec.counter === undefined) return undefined;
  const { request } = adapt(counted, codec, undefined);
  try {
    const encoded = codec.counter.encode(
      request,
      codec.protocol === context.clientProtocol ? context.clientHeaders : {},
    );
    return codec.counter.read(await text((await target.send(encoded, context)).body));
  } catch (error) {
    // Many compatible servers have no counter, and a busy provider is no reason to fail a count.
    const isClientsFault =
      error instanceof FailureError && ["invalid_request", "unauthenticated"].includes(error.failure.kind);
    if (isClientsFault || context.signal.aborted) throw error;
    return undefined;
  }
}
