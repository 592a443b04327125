import { suspectsOf } from "../continuity/decisions.ts";
import { Handover } from "../continuity/handover.ts";
import { argumentKey, type History, headerKey, openingOf } from "../continuity/keys.ts";
import { scopeOf } from "../continuity/policy.ts";
import { type Replay, ROUTING_HEADER } from "../continuity/replay.ts";
import { sealedArguments } from "../continuity/sealed-arguments.ts";
import type { Trail } from "../continuity/trail.ts";
import type { ContentEvent, End, Start, Usage } from "../conversation/events.ts";
import { type Failure, FailureError } from "../conversation/failure.ts";
import { nameOf } from "../conversation/issuer.ts";
import type { OutputItem } from "../conversation/items.ts";
import type { Target } from "../providers/target.ts";
import type { Plan } from "../routing/plan.ts";
import { type Headers, header } from "../wire/headers.ts";
import type { Cause, Outcome } from "./attempts.ts";
import type { Barrier } from "./barrier.ts";
import { call } from "./call.ts";
import type { Capture } from "./capture.ts";
import type { TurnContext } from "./context.ts";
import type { Outlet } from "./outlet.ts";
import { type Prepared, prepare } from "./prepare.ts";
import type { Batch } from "./read-reply.ts";
import type { RecallRounds } from "./recall-rounds.ts";
import { replyHeaders } from "./reply-headers.ts";
import { keepCompacted } from "./summaries.ts";

/** Past this much of a reply with no content in it, the client's stream opens. */
const HOLD_BYTES = 1024 * 1024;

/** The parts of a turn that its steps share. */
export interface Stage {
  readonly context: TurnContext;
  readonly plan: Plan;
  readonly outlet: Outlet;
  readonly barrier: Barrier;
  readonly trail: Trail;
  readonly recall: RecallRounds;
  readonly capture: Capture;
}

/** Makes a target the one that answers the turn. */
export function answerWith({ context, plan }: Stage, target: Target, headers: Headers): void {
  const affinity = plan.answered(target, headers);
  if (context.run !== undefined) context.transaction.changes.answeredBy = { target: nameOf(target.issuer), affinity };
}

/**
 * One attempt at a model call. Its events are held until there is content, so that it can fail without a trace, and again
 * from a recall call on, until the turn knows what to do with that. A reply that is not streamed is held throughout.
 */
export class Step {
  /** Every item that has ended, as the provider sent it. */
  readonly items: OutputItem[] = [];
  end: End = { type: "end", stop: "stop" };
  readonly #stage: Stage;
  readonly #target: Target;
  readonly #history: History;
  readonly #replay: Replay;
  readonly #prepared: Prepared;
  #start: Start | undefined;
  #headers: Headers = {};
  #held: ContentEvent[] = [];
  #hasContent = false;
  #callsRecall = false;
  #handover: Handover | undefined;

  constructor(stage: Stage, target: Target, history: History, replay: Replay) {
    this.#stage = stage;
    this.#target = target;
    this.#history = history;
    this.#replay = replay;
    this.#prepared = prepare(stage.context, target, replay, stage.recall.tools);
  }

  get usage(): Usage | undefined {
    return this.end.usage;
  }

  async run(cause: Cause): Promise<Outcome<Step>> {
    const { headers, decisions } = this.#replay;
    const request = { ...this.#prepared, cause, target: this.#target, headers, decisions: decisions.records() };
    try {
      const { toolbox, ...sent } = request;
      return {
        type: "answered",
        result: await call(this.#stage.context, sent, (batches, headers) => this.#read(batches, headers)),
      };
    } catch (error) {
      this.#stage.outlet.dropAttempt();
      if (!(error instanceof FailureError)) throw error;
      const { failure } = error;
      return { type: "failed", failure, withholdSuspects: () => this.#withholdSuspects(failure) };
    }
  }

  /** Hands what is held to the commit barrier. */
  release(): void {
    const { barrier, outlet, capture } = this.#stage;
    // The client has had a stream's opening, and must not get a second.
    if (this.#handover === undefined && (outlet.started || barrier.start !== undefined)) {
      const opening = this.#held.findIndex((event) => event.type !== "other");
      this.#held = opening < 0 ? [] : this.#held.slice(opening);
    }
    this.#handover ??= this.#accept();
    const events: ContentEvent[] = [];
    for (const event of this.#held) this.#handover.translate(event, events);
    this.#held = [];
    for (const { item, key } of this.#handover.finished.splice(0)) {
      this.#noteValuesIn(item, key);
      capture.add(item, key);
    }
    barrier.push(events);
  }

  async #read(batches: AsyncIterable<Batch>, headers: Headers): Promise<this> {
    const { context, barrier, outlet, recall } = this.#stage;
    const { issuer } = this.#target;
    this.#headers = headers;
    outlet.accepted(replyHeaders(issuer, issuer.protocol === context.input.client.protocol ? headers : {}));
    for await (const { events, bytes } of batches) {
      for (const event of events) {
        if (event.type === "start") this.#start = await this.#unique(event);
        else if (event.type === "end") this.end = event;
        else if (event.type !== "failed") this.#hold(event);
      }
      if (this.#hasContent) recall.followUpBegan();
      else if (bytes > HOLD_BYTES) outlet.stopHolding();
      if (this.#mayRelease()) this.release();
      const last = events.at(-1);
      // The last items wait for the ending, to share its commit.
      if (last?.type === "end") return this;
      if (barrier.needsFlush) await barrier.flush();
      if (last?.type === "failed") {
        const { failure, frame } = last;
        throw new FailureError(failure.kind === "state_refused" ? { ...failure, frame } : failure);
      }
      context.signal.throwIfAborted();
    }
    throw new FailureError({ kind: "cut", message: "The provider's reply ended before it was complete." });
  }

  async #unique(start: Start): Promise<Start> {
    const { id, frame } = start;
    const isTaken = frame !== undefined && id !== undefined && (await this.#stage.context.input.isIdTaken?.(id));
    return isTaken ? { type: "start" } : start;
  }

  #hold(event: ContentEvent): void {
    if (event.type === "item_start" && !this.#callsRecall && this.#stage.recall.isRecall(event.item)) {
      if (this.#mayRelease()) this.release();
      this.#callsRecall = true;
    }
    if (event.type === "item_end") this.items.push(event.item);
    if (!this.#hasContent && (event.type === "delta" || event.type === "item_end")) {
      this.#hasContent = true;
      this.#stage.context.recorder.contentBegan();
    }
    this.#held.push(event);
  }

  #mayRelease(): boolean {
    return this.#hasContent && !this.#callsRecall && this.#stage.context.input.client.stream;
  }

  /** From here on this attempt is the turn's, and what its provider took and gave is staged. */
  #accept(): Handover {
    const { context, barrier, trail, recall } = this.#stage;
    const { transaction, input } = context;
    const { issuer } = this.#target;
    const { newFiles, toWithhold } = this.#replay.decisions;
    answerWith(this.#stage, this.#target, this.#headers);
    barrier.start ??= this.#start;
    const routing = header(this.#headers, ROUTING_HEADER);
    if (routing !== undefined && transaction.get(headerKey(routing))?.issuer.account !== issuer.account) {
      transaction.issue(headerKey(routing), { issuer });
    }
    // A file belongs to the first account that accepts it.
    for (const key of newFiles) transaction.issue(key, { issuer });
    if (toWithhold.length > 0 && context.run !== undefined) {
      transaction.changes.withheld.push(...transaction.withhold(scopeOf(issuer), toWithhold, "withheld_before"));
    }
    return new Handover(trail, input.client.protocol, {
      issuer,
      toolbox: this.#prepared.toolbox,
      opening: this.#target.codec.capabilities.bindsReasoning ? openingOf(this.#history) : undefined,
      hiddenIn: (call) => recall.roundOf(call),
    });
  }

  #noteValuesIn(item: OutputItem, key: string): void {
    const { context } = this.#stage;
    const { transaction, input } = context;
    const { issuer } = this.#target;
    if (item.type === "compaction") keepCompacted(context, key, this.#history);
    if (item.type === "reasoning" && this.#prepared.toolbox && input.client.protocol !== "chat")
      transaction.changes.gatewayBound = true;
    if (item.type !== "tool_call" || input.client.protocol !== "responses") return;
    for (const value of sealedArguments(item, input.client.request)) transaction.issue(argumentKey(value), { issuer });
  }

  async #withholdSuspects(failure: Failure): Promise<boolean> {
    const { transaction, run } = this.#stage.context;
    const suspects = suspectsOf(this.#replay.decisions.sent, this.#prepared.encoded.locate?.(failure));
    if (suspects.length === 0) return false;
    const withheld = transaction.withhold(scopeOf(this.#target.issuer), suspects, "refused");
    // A side request has its own instructions and tools. What is refused under those may be valid in the thread.
    if (run !== undefined) await transaction.commitAlone({ withheld });
    return true;
  }
}
