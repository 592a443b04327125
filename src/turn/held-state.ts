import { isSent, judge, NO_RETENTION } from "../continuity/policy.ts";
import { nameOf } from "../conversation/issuer.ts";
import { Unsuitable } from "../model/call.ts";
import type { Target } from "../providers/target.ts";
import { digest } from "../wire/digest.ts";
import type { TurnContext } from "./context.ts";

// A Messages client can have the provider hold the conversation, and then sends only what is new. Like an uploaded file,
// that state exists in one account alone.

export const heldKey = (replyId: string): string => `m:${digest(replyId)}`;

/** Throws if the request goes on from a reply that another account holds. */
export async function requireHolder({ input, transaction }: TurnContext, { issuer, native }: Target): Promise<void> {
  const key = heldKey(input.client.held?.after ?? "");
  await transaction.load([[key]]);
  const holder = transaction.get(key)?.issuer;
  if (holder === undefined || isSent(judge("file", holder, { issuer, native, retention: NO_RETENTION }))) return;
  throw new Unsuitable({
    kind: "invalid_request",
    param: "thread",
    message:
      `'thread' continues a conversation that an account of ${nameOf(holder)} holds, and that account cannot take this ` +
      "request. Try again when it can, or send the whole history without 'thread'.",
  });
}
