import { hasRoute } from "../config/projects.ts";
import type { End } from "../conversation/events.ts";
import { type Item, textOf } from "../conversation/items.ts";
import { memoize } from "../memo/memoize.ts";
import { saidInUserMessage } from "../memory/speakers.ts";
import type { Answer } from "../model/ask.ts";
import { callModel } from "../model/call.ts";
import { requireAbility } from "../model/lent/ask-lent.ts";
import { judgeCalls } from "../model/lent/safety.ts";
import { withDescriptions } from "../model/lent/vision.ts";
import type { Target } from "../providers/target.ts";
import type { TurnContext } from "./context.ts";
import type { Reply } from "./reply/reply.ts";
import type { TurnRequest } from "./request.ts";

// Where a turn borrows what its model lacks. Each job's own work is in model/lent/.

/** The items with their images described, if the target cannot see and the user has named a model that can. */
export function seenBy(target: Target, items: readonly Item[], context: TurnContext) {
  const { config, store, transaction, lend, input, calls } = context;
  if (!hasRoute(config, "vision") || calls.mending.codecFor(target).capabilities.images) return undefined;
  const thread = { ...transaction.key, epoch: transaction.state.record.epoch };
  return withDescriptions(items, { store, thread, lend, headers: input.caller.headers, signal: calls.signal });
}

/** Answers a request that is nothing but a web search: on a target of its own that can, else on `routes.search`. */
export async function answerSearch(
  { plan, calls, lend }: TurnContext,
  build: (target: Target) => Promise<TurnRequest>,
  reply: Reply,
): Promise<Answer> {
  const job = await lend("search");
  if (job === undefined) return callModel(plan, build, reply, calls);
  const buildIfAble = (target: Target) => {
    requireAbility(target, "webSearch", calls);
    return build(target);
  };
  try {
    return await callModel(plan, buildIfAble, reply, calls);
  } catch (error) {
    if (reply.begun || calls.signal.aborted) throw error;
    return callModel(job.plan, buildIfAble, reply, job.calls);
  }
}

/** The reply's ending, with a verdict on each call if the client asked for them and the provider gave none. */
export async function reviewed(context: TurnContext, reply: Reply, end: End): Promise<End> {
  const { input, lend, history, splices } = context;
  const { review, hints } = input.client;
  if (review === undefined || review.isDone(end)) return end;
  const calls = reply.shown.filter((item) => item.type === "tool_call");
  // Of all that the gateway adds to a history, only steering is the user's own words.
  const steering = splices.flatMap(({ kind, insertions }) => (kind === "steering" ? insertions : []));
  const matter = {
    calls,
    history: history.items,
    typedIn,
    steering: [...steering.flatMap(({ items }) => items), ...reply.steering],
    context: review.context,
    isDelegated: hints.agent !== undefined,
  };
  return review.complete(end, await judgeCalls(matter, lend, input.caller.headers));
}

const typedIn = memoize((item: Item): string[] => {
  if (item.type !== "message" || item.role !== "user") return [];
  const said = item.parts.flatMap((part) => saidInUserMessage(textOf([part])));
  return said.flatMap(({ role, text }) => (role === "user" && text.trim() !== "" ? text : []));
});
