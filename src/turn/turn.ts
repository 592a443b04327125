import type { Config } from "../config/schema.ts";
import { THREAD_HEADER } from "../continuity/thread-id.ts";
import { type Joined, Threads } from "../continuity/threads.ts";
import type { End } from "../conversation/events.ts";
import { type FailureKind, failureOf } from "../conversation/failure.ts";
import { Steering } from "../inbox/steering.ts";
import type { Answer } from "../model/ask.ts";
import { type Cause, callModel, callTarget, newBudget, tryTargets } from "../model/call.ts";
import { lender } from "../model/jobs.ts";
import { OpenRecord, type TurnObserver } from "../model/open-record.ts";
import { LessonCache } from "../model/repairs/lessons.ts";
import type { Target } from "../providers/target.ts";
import type { Plan } from "../routing/plan.ts";
import type { Router } from "../routing/router.ts";
import type { Purpose } from "../store/records/turn.ts";
import type { Store } from "../store/store.ts";
import { toolsFor } from "../tools/offer.ts";
import { ToolRounds } from "../tools/rounds.ts";
import { untilAborted, withDeadline } from "./abort.ts";
import { arrivalOf, routeQueryOf, turnQueryOf } from "./arrival.ts";
import { compactBySummary, compactsItself, lacksCompaction, summarizeCompacted } from "./compaction.ts";
import { type TurnContext, toolScopeOf } from "./context.ts";
import { countTokens } from "./count-tokens.ts";
import { requireHolder } from "./held-state.ts";
import { answerSearch, reviewed, seenBy } from "./lent.ts";
import { mendingOf } from "./mending.ts";
import { openingSplices } from "./opening.ts";
import type { TurnInput, Turns } from "./ports.ts";
import { Outlet } from "./reply/outlet.ts";
import { Reply } from "./reply/reply.ts";
import { encodeRequest, fitHistory, type TurnRequest } from "./request.ts";
import { afterWaiting } from "./waiting.ts";

/** After these an agent waits for its user. */
const FINAL_FAILURES = new Set<FailureKind>([
  "cancelled",
  "invalid_request",
  "unauthenticated",
  "forbidden",
  "quota_exhausted",
]);

export interface TurnsOptions {
  readonly store: Store;
  current(): { readonly config: Config; readonly router: Router };
  readonly observer: TurnObserver;
  readonly now: () => number;
}

export function createTurns({ store, current, observer, now }: TurnsOptions): Turns {
  const threads = new Threads(store, now);
  const lessons = new LessonCache(store);

  /** Joins the thread, plans the targets, answers, and records how that ended. */
  async function run(input: TurnInput): Promise<void> {
    const { config, router } = current();
    const { id, caller, client } = input;
    const { protocol, model, hints } = client;
    const purpose: Purpose = input.probe ? "probe" : hints.purpose;
    const opening = { id, tenant: caller.tenant, keyId: caller.keyId, protocol, model, purpose };
    const record = new OpenRecord(opening, observer, now);
    const outlet = new Outlet(input, config.timeouts, now());
    const { controller, release } = withDeadline(input.signal, config.timeouts.turnMs);
    const { signal } = controller;
    let joined: Joined | undefined;
    let plan: Plan | undefined;
    let error: unknown;
    try {
      const asked = routeQueryOf(input);
      router.checkEarly(asked);
      joined = await untilAborted(threads.join(arrivalOf(input, config, signal)), signal);
      const { id: thread, epoch, project } = joined.transaction.state.record;
      outlet.headers[THREAD_HEADER] = thread;
      Object.assign(record.fields, { thread, epoch, run: joined.run, project: project ?? undefined });

      plan = await router.plan(turnQueryOf(input, joined, store));
      const origin = { clientProtocol: protocol, thread, turn: id };
      const mending = await mendingOf(joined, config, lessons);
      const calls = { signal, budget: newBudget(config.limits), record, mending, origin };
      const lend = lender(router, config, { ...asked, thread, project }, calls);
      await answer({ ...joined, input, config, store, plan, calls, lend, now }, outlet, controller);
    } catch (thrown) {
      error = await afterWaiting(thrown, { input, config, store, joined, now: now() });
      outlet.fail(failureOf(error));
    } finally {
      release();
    }
    // Otherwise the thread would pass for running, beside the agent that the user starts next. A retry reopens the run.
    if (joined?.run !== undefined && error !== undefined && FINAL_FAILURES.has(failureOf(error).kind)) {
      await joined.transaction.endRunNow(joined.run).catch(() => undefined);
    }
    Object.assign(record.fields, plan?.course);
    await record.close(router, error);
    input.probe?.onRecord(record.fields);
  }

  return { run, countTokens: (input) => countTokens(store, current(), input) };
}

/** A turn that is under way. */
interface Turn extends TurnContext {
  readonly reply: Reply;
  readonly tools: ToolRounds;
  readonly steering: Steering;
}

async function answer(context: TurnContext, outlet: Outlet, controller: AbortController): Promise<void> {
  const { input, store } = context;
  const { request, held } = input.client;
  // A follow-up to a conversation that the provider holds would fork it.
  const tools = new ToolRounds(held ? undefined : toolsFor(context, request), toolScopeOf(context), controller);
  const steering = new Steering(context, store);
  const added = [...(await openingSplices(context)), ...steering.atStart()];
  const reply = new Reply(context, outlet, added, tools.owns);
  const turn = { ...context, reply, tools, steering };

  const end = await converse(turn, await (request.compaction ? compact(turn) : call(turn, "first")));
  try {
    await reply.end(await reviewed(context, reply, end));
  } catch (error) {
    tools.undelivered();
    throw error;
  }
}

/** Makes follow-ups for as long as gateway tools or steering need one, and returns the reply's ending. */
async function converse(turn: Turn, first: Answer): Promise<End> {
  const { reply, tools, run, config } = turn;
  let continuationsLeft = config.limits.continuations;
  for (let answer = first; ; ) {
    let { end } = answer;
    const gatewayCalls = answer.items.filter(tools.owns);
    const callsClient = answer.items.some((item) => item.type === "tool_call" && !tools.owns(item));
    const isComplete = end.stop === "stop" || end.stop === "tool_calls";

    if (gatewayCalls.length === 0) {
      reply.release();
    } else if (isComplete && run !== undefined) {
      reply.answerCalls(await tools.run(gatewayCalls));
      // Beside the client's own calls, the results go in with theirs on the next turn.
      if (callsClient) return end;
      await steer(turn, "call");
      await reply.flush();
      answer = await tools.followUp(
        (cause) => call(turn, cause),
        () => reply.isAnswering,
      );
      continue;
    } else {
      reply.dropCalls();
      if (end.stop === "tool_calls" && !callsClient) end = { type: "end", stop: "stop", usage: end.usage };
    }

    if (callsClient || end.stop !== "stop" || continuationsLeft-- <= 0 || !(await steer(turn, "stop"))) return end;
    await reply.flush();
    answer = await call(turn, "steering");
  }
}

function call(turn: Turn, cause: Cause): Promise<Answer> {
  const buildFor = (target: Target) => build(turn, target);
  if (turn.input.client.hints.job === "search") return answerSearch(turn, buildFor, turn.reply);
  return callModel(turn.plan, buildFor, turn.reply, { ...turn.calls, cause });
}

/** The request for one target, always from the client's original. */
async function build(turn: Turn, target: Target): Promise<TurnRequest> {
  const { history } = turn.reply;
  if (turn.input.client.held?.after !== undefined) await requireHolder(turn, target);
  let fitted = fitHistory(turn, target, history);
  if (await summarizeCompacted(turn, target, fitted.replay.unsummarized)) fitted = fitHistory(turn, target, history);
  const items = await seenBy(target, fitted.replay.items, turn);
  return encodeRequest(turn, target, { ...fitted, items }, turn.tools.definitions);
}

/** Hides the inbox entries that are due in the reply, for the next call to carry. True if there were any. */
async function steer({ steering, reply }: Turn, moment: "call" | "stop"): Promise<boolean> {
  const due = await steering.forFollowUp(moment);
  for (const { message, draft } of due) reply.hide(message, draft);
  return due.length > 0;
}

/** Has each target compact the history in its own way if it has one, and else by a summary. */
function compact(turn: Turn): Promise<Answer> {
  const { plan, reply, calls } = turn;
  async function attempt(target: Target, cause: Cause): Promise<Answer> {
    try {
      if (compactsItself(turn, target))
        return await callTarget(target, await build(turn, target), reply, { ...calls, cause });
    } catch (error) {
      if (reply.begun || !lacksCompaction(error)) throw error;
    }
    const { item, usage } = await compactBySummary(turn, target, reply.history);
    reply.give(target, item);
    return { items: [item], end: { type: "end", stop: "stop", usage }, usage };
  }
  return tryTargets(plan, attempt, reply, calls);
}
