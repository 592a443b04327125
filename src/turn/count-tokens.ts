import type { Config } from "../config/schema.ts";
import { holdsValue } from "../continuity/keys.ts";
import { withoutRouting } from "../continuity/replay.ts";
import type { Item } from "../conversation/items.ts";
import { askTokenCount } from "../model/count-tokens.ts";
import { arrange } from "../protocols/arrange.ts";
import { estimateTokens } from "../protocols/estimate.ts";
import type { Router } from "../routing/router.ts";
import type { Store } from "../store/store.ts";
import { routeQueryOf, threadQueryOf } from "./arrival.ts";
import { lookUpThread } from "./filing.ts";
import type { Turns } from "./ports.ts";

function isPlain(item: Item): boolean {
  if (item.type === "message" || item.type === "tool_result") return !item.parts.some(holdsValue);
  return item.type === "tool_call" || item.type === "tools";
}

/** A count joins no thread. So no opaque value is sent for it, and reasoning is not counted. */
export async function countTokens(
  store: Store,
  { config, router }: { config: Config; router: Router },
  input: Parameters<Turns["countTokens"]>[0],
): Promise<number> {
  const { id, caller, client, signal } = input;
  const asked = { ...routeQueryOf(input), role: client.hints.agent === undefined ? "main" : "subagent" } as const;
  router.checkEarly(asked);
  const { id: thread = id, record, project } = await lookUpThread(store, config, caller, client.hints);
  const place = record ? threadQueryOf(store, record) : { thread, affinity: {} };
  const plan = await router.plan({ ...asked, ...place, project, peeks: true, estimateTokens: () => 0 });
  const target = await plan.next();
  if (target?.codec.counter === undefined) return estimateTokens(client.request);

  const ownProtocol = target.codec.protocol === client.protocol;
  const items = arrange(client.request.items.filter(isPlain), { ownProtocol, issuedCallIds: new Map() });
  const context = {
    clientProtocol: client.protocol,
    clientHeaders: withoutRouting(caller.headers),
    thread,
    turn: id,
    signal,
  };
  return (await askTokenCount(target, { ...client.request, items }, context)) ?? estimateTokens(client.request);
}
