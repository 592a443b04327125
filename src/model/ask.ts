import type { End, Usage } from "../conversation/events.ts";
import { FailureError } from "../conversation/failure.ts";
import { type OutputItem, textOf } from "../conversation/items.ts";
import type { ModelRequest } from "../conversation/request.ts";
import { adapt } from "../protocols/adapt.ts";
import type { UpstreamCodec } from "../protocols/codec.ts";
import type { Target } from "../providers/target.ts";
import type { Plan } from "../routing/plan.ts";
import type { Headers } from "../wire/headers.ts";
import { type CallOptions, type Consumer, callModel, type Prepared } from "./call.ts";
import { CUT } from "./read-reply.ts";

/** A model's whole reply. */
export interface Answer {
  readonly items: readonly OutputItem[];
  readonly end: End;
  readonly usage: Usage | undefined;
}

/**
 * A call whose request the gateway wrote itself, and whose reply it reads whole. `headers` are the client's, for a target
 * that takes the client's login.
 */
export function askModel(
  plan: Plan,
  requestFor: (target: Target) => ModelRequest,
  options: CallOptions,
  headers: Headers = {},
): Promise<Answer> {
  const build = (target: Target) => prepareOwn(options.mending.codecFor(target), requestFor(target), headers);
  return callModel(plan, build, wholeReply, options);
}

/** Such a request holds no opaque value, so the ledger has nothing to decide. */
export function prepareOwn(codec: UpstreamCodec, own: ModelRequest, headers: Headers): Prepared {
  const { request, losses } = adapt(own, codec, undefined);
  const encoded = codec.encode(request, {});
  return { request, encoded, headers, losses: [...losses, ...encoded.losses], decisions: [] };
}

export const wholeReply: Consumer<Prepared, Answer> = {
  async read({ batches }) {
    const items: OutputItem[] = [];
    for await (const { events } of batches) {
      for (const event of events) {
        if (event.type === "failed") throw new FailureError(event.failure);
        if (event.type === "item_end") items.push(event.item);
        if (event.type === "end") return { items, end: event, usage: event.usage };
      }
    }
    throw new FailureError(CUT);
  },
};

export function answerText({ items }: Answer): string {
  return items
    .flatMap((item) => (item.type === "message" ? textOf(item.parts) : []))
    .join("\n\n")
    .trim();
}
