import type { History } from "../continuity/keys.ts";
import { applySplices, endOf, type Splice, spliceRowOf } from "../continuity/splices.ts";
import { Trail } from "../continuity/trail.ts";
import type { End } from "../conversation/events.ts";
import { FailureError } from "../conversation/failure.ts";
import { isFromModel, textMessage } from "../conversation/items.ts";
import type { Steering } from "../inbox/steering.ts";
import type { Target } from "../providers/target.ts";
import type { Plan } from "../routing/plan.ts";
import { digest } from "../wire/digest.ts";
import { Attempts, type Cause, type Outcome } from "./attempts.ts";
import { Barrier } from "./barrier.ts";
import { Capture } from "./capture.ts";
import type { TurnContext } from "./context.ts";
import type { Outlet } from "./outlet.ts";
import { objectionTo, replayFor } from "./prepare.ts";
import { RecallRounds } from "./recall-rounds.ts";
import { replyHeaders } from "./reply-headers.ts";
import { answerWith, type Stage, Step } from "./step.ts";
import { compactWith, lacksCompaction, summarizeCompacted } from "./summaries.ts";

export interface TurnParts {
  readonly plan: Plan;
  readonly outlet: Outlet;
  readonly steering: Steering;
  abort(reason: FailureError): void;
}

/** One request and its one response: a model call, and a follow-up for as long as recall or steering needs one. */
export class Turn {
  readonly #stage: Stage;
  readonly #steering: Steering;
  readonly #attempts: Attempts;
  /** The client's history with its splices. */
  #history: History;
  #continuations = 0;

  constructor(context: TurnContext, { plan, outlet, steering, abort }: TurnParts) {
    const { input, transaction, signal, config, recorder } = context;
    const trail = new Trail(transaction, context.keying, input.client.protocol);
    const capture = new Capture(context);
    const committed = (adopted: number) => {
      recorder.record.steered += adopted;
      capture.committed();
    };
    const barrier = new Barrier({ outlet, transaction, trail, signal, streams: input.client.stream, committed });
    this.#stage = { context, plan, outlet, barrier, trail, capture, recall: new RecallRounds(context, abort) };
    this.#steering = steering;
    this.#attempts = new Attempts({ plan, signal, budget: config.limits.attempts, begun: () => barrier.begun });

    const steered = steering.atStart();
    for (const { insertions } of steered)
      for (const item of insertions.flatMap(({ items }) => items)) capture.add(item);
    this.#history = applySplices(context.history, [...context.splices, ...steered]);
  }

  async run(): Promise<void> {
    const { barrier, recall } = this.#stage;
    const first = await this.#attempts.run("first", (target, cause) => this.#attemptFirst(target, cause));
    let end = first instanceof Step ? first.end : first;
    for (let step = first instanceof Step ? first : undefined; step !== undefined; ) {
      const cause = await this.#settle(step);
      end = step.end;
      if (cause === undefined) break;
      await barrier.flush();
      const followUp = () => this.#attempts.run(cause, (target, cause) => this.#attempt(target, cause));
      step = await (cause === "recall" ? recall.followUp(followUp) : followUp());
    }
    await this.#finish(end);
    await this.#noteDelivery();
  }

  /** The client has its reply, and so the splices of this turn stand, as do those that an interrupted one left. */
  async #noteDelivery(): Promise<void> {
    const { context, barrier } = this.#stage;
    const left = context.splices.filter(({ state, origin }) => state === "committed" && origin !== null);
    const ids = [...barrier.provisional, ...(context.run === undefined ? [] : left.map(({ id }) => id))];
    if (ids.length === 0 || context.signal.aborted) return;
    // If this is lost, a rewind is taken for a lost reply, and delivers the entry again to a history that lacks it.
    await context.store.markSplicesDelivered({ ...context.transaction.key, ids }).catch(() => undefined);
  }

  /** Releases a step that has ended, and says what follow-up it needs, if any. */
  async #settle(step: Step): Promise<Cause | undefined> {
    const { context, recall, trail } = this.#stage;
    const recalls = step.items.filter((item) => recall.isRecall(item));
    const callsClient = step.items.some((item) => item.type === "tool_call" && !recalls.includes(item));
    const isComplete = step.end.stop === "stop" || step.end.stop === "tool_calls";
    if (recalls.length === 0) {
      step.release();
    } else if (!isComplete || context.run === undefined) {
      recall.ignore(step, trail);
      if (step.end.stop === "tool_calls" && !callsClient) step.end = { type: "end", stop: "stop", usage: step.usage };
    } else {
      await recall.answer(step, trail);
      // Beside the client's own calls, the results go in with theirs on the next turn.
      if (callsClient) return undefined;
      await this.#steer("call");
      return "recall";
    }
    if (callsClient || step.end.stop !== "stop" || this.#continuations >= context.config.limits.continuations)
      return undefined;
    if (!(await this.#steer("stop"))) return undefined;
    this.#continuations++;
    return "steering";
  }

  async #steer(moment: "call" | "stop"): Promise<boolean> {
    const messages = await this.#steering.intoFollowUp(this.#stage.trail, moment);
    for (const message of messages) this.#stage.capture.add(message);
    return messages.length > 0;
  }

  async #finish(end: End): Promise<void> {
    const { context, barrier, capture, recall } = this.#stage;
    const { changes } = context.transaction;
    if (end.stop !== "tool_calls" && end.stop !== "pause") changes.endsRun = context.run;
    if (barrier.leavesNothing(end)) {
      changes.splices = [];
      capture.discard();
    }
    context.recorder.record.stop = end.stop;
    try {
      await barrier.end(end);
    } catch (error) {
      recall.undelivered();
      throw error;
    }
  }

  async #attemptFirst(target: Target, cause: Cause): Promise<Outcome<Step | End>> {
    const { context, barrier } = this.#stage;
    const { client } = context.input;
    const { protocol, capabilities } = target.codec;
    if (client.request.compaction === undefined) return this.#attemptWithNudge(target, cause);
    if (protocol === client.protocol && capabilities.compaction) {
      const outcome = await this.#attemptWithNudge(target, cause);
      if (outcome.type !== "failed" || barrier.begun || !lacksCompaction(outcome.failure)) return outcome;
    }
    return orFailure(async () => {
      const { item, usage } = await compactWith(context, target, this.#history);
      answerWith(this.#stage, target, {});
      this.#stage.outlet.accepted(replyHeaders(target.issuer, {}));
      barrier.push([
        { type: "item_start", index: 0, item },
        { type: "item_end", index: 0, item },
      ]);
      return { type: "answered", result: { type: "end", stop: "stop", usage } };
    });
  }

  /** After a cut stream a history can end in the model's own text, which some models refuse to go on from. */
  async #attemptWithNudge(target: Target, cause: Cause): Promise<Outcome<Step>> {
    const { input, transaction, history } = this.#stage.context;
    const last = this.#history.items.findLast((item) => item.type !== "reasoning");
    const endsInReply = last?.type === "message" && isFromModel(last);
    const key = history.keys[endOf(history)] ?? "";
    // Text that no model wrote is a prefill. One in the target's own protocol is between the client and the provider.
    const isOwnPrefill = target.codec.protocol === input.client.protocol && transaction.get(key) === undefined;
    if (!endsInReply || target.codec.capabilities.prefill || isOwnPrefill) return this.#attempt(target, cause);
    const insertions = [
      { anchor: { key, side: "after" }, items: [{ ...textMessage("user", "Continue."), spliced: true }] },
    ] as const;
    const nudge: Splice = { id: `nudge.${digest(key)}`, kind: "nudge", state: "committed", origin: null, insertions };
    this.#history = applySplices(this.#history, [nudge]);
    transaction.changes.splices.push(spliceRowOf(nudge));
    return this.#attempt(target, cause);
  }

  #attempt(target: Target, cause: Cause): Promise<Outcome<Step>> {
    const { context, trail } = this.#stage;
    const history = trail.after(this.#history);
    return orFailure(async () => {
      let replay = replayFor(context, target, history);
      const objection = objectionTo(context, target, replay);
      if (objection !== undefined) return { type: "unsuitable", failure: objection };
      if (await summarizeCompacted(context, target, replay.unsummarized)) replay = replayFor(context, target, history);
      return new Step(this.#stage, target, history, replay).run(cause);
    });
  }
}

async function orFailure<Result>(attempt: () => Promise<Outcome<Result>>): Promise<Outcome<Result>> {
  try {
    return await attempt();
  } catch (error) {
    if (error instanceof FailureError) return { type: "failed", failure: error.failure };
    throw error;
  }
}
