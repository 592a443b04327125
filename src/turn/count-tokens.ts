import { buffer } from "node:stream/consumers";
import { holdsValue } from "../continuity/keys.ts";
import { withoutRouting } from "../continuity/replay.ts";
import { declaredThread } from "../continuity/thread-id.ts";
import { FailureError } from "../conversation/failure.ts";
import type { Item } from "../conversation/items.ts";
import { adapt } from "../protocols/adapt.ts";
import { arrange } from "../protocols/arrange.ts";
import { estimateTokens } from "../protocols/estimate.ts";
import type { Router } from "../routing/plan.ts";
import type { Store } from "../store/store.ts";
import type { Turns } from "./ports.ts";

function isPlain(item: Item): boolean {
  if (item.type === "message" || item.type === "tool_result") return !item.parts.some(holdsValue);
  return item.type === "tool_call" || item.type === "tools";
}

/** A count joins no thread. So no opaque value is sent for it, and reasoning is not counted. */
export async function countTokens(
  store: Store,
  router: Router,
  input: Parameters<Turns["countTokens"]>[0],
): Promise<number> {
  const { id, caller, client, signal } = input;
  const estimate = estimateTokens(client.request);
  const thread = declaredThread(caller.headers, client.hints)?.id;
  const record = thread === undefined ? undefined : await store.getThread({ tenant: caller.tenant, thread });
  const { model, protocol } = client;
  const role = client.hints.agent === undefined ? "main" : "subagent";
  const plan = await router.plan({
    ...caller,
    model,
    protocol,
    role,
    loginAccount: client.hints.account,
    thread: thread ?? id,
    affinity: record?.affinity ?? {},
    estimateTokens: () => 0,
  });
  const target = await plan.next();
  const counter = target?.codec.counter;
  if (target === undefined || counter === undefined) return estimate;

  const ownProtocol = target.codec.protocol === protocol;
  const items = arrange(client.request.items.filter(isPlain), { ownProtocol, issuedCallIds: new Map(), basis: [] });
  const { request } = adapt({ ...client.request, items }, target.codec, undefined);
  const clientHeaders = withoutRouting(caller.headers);
  try {
    const encoded = counter.encode(request, ownProtocol ? clientHeaders : {});
    const reply = await target.send(encoded, {
      clientProtocol: protocol,
      clientHeaders,
      thread: thread ?? id,
      turn: id,
      signal,
    });
    return counter.read(String(await buffer(reply.body))) ?? estimate;
  } catch (error) {
    // Many compatible servers have no counter, and a busy provider is no reason to fail a count.
    const isClientsFault =
      error instanceof FailureError && ["invalid_request", "unauthenticated"].includes(error.failure.kind);
    if (isClientsFault || signal.aborted) throw error;
    return estimate;
  }
}
