import { argumentKey, type History, headerKey, openingOf } from "../../continuity/keys.ts";
import { scopeOf } from "../../continuity/policy.ts";
import { ROUTING_HEADER } from "../../continuity/replay.ts";
import { sealedArguments } from "../../continuity/sealed-arguments.ts";
import { applySplices, type Draft, type Splice, spliceRowOf, TOOL_ROUND } from "../../continuity/splices.ts";
import type { ContentEvent, End, Start } from "../../conversation/events.ts";
import { FailureError } from "../../conversation/failure.ts";
import { nameOf } from "../../conversation/issuer.ts";
import type { Item, OutputItem } from "../../conversation/items.ts";
import { mintToken } from "../../conversation/tokens.ts";
import { type Memorize, startMemorizing } from "../../memory/memorizer.ts";
import type { Answer } from "../../model/ask.ts";
import type { Consumer, Received } from "../../model/call.ts";
import { CUT } from "../../model/read-reply.ts";
import { TRAITS } from "../../protocols/traits.ts";
import type { Target } from "../../providers/target.ts";
import type { Proposal } from "../../store/records/notes.ts";
import { withoutShownSearches } from "../../tools/search.ts";
import type { ToolOutcome } from "../../tools/tool.ts";
import { type Headers, header } from "../../wire/headers.ts";
import { keepCompacted } from "../compaction.ts";
import type { TurnContext } from "../context.ts";
import { heldKey } from "../held-state.ts";
import type { TurnRequest } from "../request.ts";
import { Barrier } from "./barrier.ts";
import { Handover } from "./handover.ts";
import { replyHeaders } from "./headers.ts";
import type { Outlet } from "./outlet.ts";
import { Trail } from "./trail.ts";

/** Past this much of a reply with no content in it, the client's stream opens. */
const HOLD_BYTES = 1024 * 1024;

/** The attempt whose reply is being read. */
interface Attempt {
  readonly received: Received<TurnRequest>;
  /** Every item that has ended, as the provider sent it. */
  readonly items: OutputItem[];
  /** The events that the client may not have yet. */
  held: ContentEvent[];
  start?: Start;
  late?: End["late"];
  handover?: Handover;
  hasContent: boolean;
  callsGateway: boolean;
  isAccepted: boolean;
}

const newRound = (): Draft & { memoryIds: string[]; proposals: Proposal[] } => ({
  id: mintToken(),
  kind: TOOL_ROUND,
  origin: null,
  memoryIds: [],
  proposals: [],
});

/**
 * The one owner of what the client gets, however many attempts it is made of. An event goes from here through the handover,
 * which gives it the client's form and notes it on the trail, then through the commit barrier, and out by the outlet.
 *
 * An attempt's events are held until there is content, so that it can fail without a trace. They are held again from a call
 * to a gateway tool on, until the turn has dealt with that. A reply that is not streamed is held throughout.
 */
export class Reply implements Consumer<TurnRequest, Answer> {
  /** The finished items that the client gets, in the form that it gets them. */
  readonly shown: OutputItem[] = [];
  /** The user's steering that this turn has taken up. */
  readonly steering: Item[] = [];
  readonly #context: TurnContext;
  readonly #outlet: Outlet;
  readonly #trail: Trail;
  readonly #barrier: Barrier;
  readonly #memorize: Memorize;
  readonly #isGatewayCall: (item: OutputItem) => boolean;
  /** The client's history with its splices. */
  #history: History;
  #attempt: Attempt | undefined;
  #round = newRound();
  /** What gateway tools have for the client. It waits for the follow-up's content, which may then still fail over. */
  readonly #traces: OutputItem[] = [];

  /** `added` are the splices that this turn puts into the client's history before its first call. */
  constructor(
    context: TurnContext,
    outlet: Outlet,
    added: readonly Splice[],
    isGatewayCall: (item: OutputItem) => boolean,
  ) {
    this.#context = context;
    this.#outlet = outlet;
    this.#isGatewayCall = isGatewayCall;
    this.#trail = new Trail(context.transaction, context.keying, context.input.client.protocol);
    this.#barrier = new Barrier(context, outlet, this.#trail);
    this.#history = applySplices(withoutShownSearches(context.history, context.splices), [
      ...context.splices,
      ...added,
    ]);
    this.#memorize = startMemorizing(context, context.config.memory.enabled);
    for (const { kind, insertions } of added) {
      if (kind === "steering") this.steering.push(...insertions.flatMap(({ items }) => items));
    }
    for (const item of this.steering) this.#memorize(item);
  }

  /** What the next model call gets: the client's history, its splices, and the reply so far. */
  get history(): History {
    return this.#trail.after(this.#history);
  }

  get begun(): boolean {
    return this.#barrier.begun;
  }

  /** Whether the attempt that is being read has produced content. */
  get isAnswering(): boolean {
    return this.#attempt?.hasContent ?? false;
  }

  /** Reads one attempt to its end. The turn must then call `release`, `answerCalls` or `dropCalls`. */
  async read(received: Received<TurnRequest>): Promise<Answer> {
    const { issuer } = received.target;
    const attempt = { received, items: [], held: [], hasContent: false, callsGateway: false, isAccepted: false };
    this.#attempt = attempt;
    const relays = issuer.protocol === this.#context.input.client.protocol;
    this.#outlet.answering(replyHeaders(issuer, relays ? received.headers : {}));
    try {
      return await this.#readEvents(attempt);
    } catch (error) {
      this.#attempt = undefined;
      this.#outlet.dropAttempt();
      throw error;
    }
  }

  /** Lets the rest of a finished attempt go on towards the client. */
  release(): void {
    const attempt = this.#attempt;
    if (attempt === undefined) return;
    this.#attempt = undefined;
    this.#accept(attempt);
    this.#pass(attempt);
    for (const late of attempt.late ?? []) attempt.handover?.keepLate(late);
  }

  /** Releases an attempt, and hides these results behind its calls to gateway tools, in their order. */
  answerCalls(outcomes: readonly ToolOutcome[]): void {
    const round = this.#round;
    this.release();
    this.#trail.callsIn(round).forEach(({ callId }, index) => {
      const { text, isError, memoryIds = [], proposal, shown } = outcomes[index] as ToolOutcome;
      if (shown) this.#traces.push({ ...shown, id: mintToken() });
      round.memoryIds.push(...memoryIds);
      if (proposal) round.proposals.push(proposal);
      this.#trail.hide(
        { type: "tool_result", callId, parts: [{ type: "text", text }], isError: isError || undefined, spliced: true },
        round,
      );
    });
    this.#round = newRound();
  }

  /** Releases an attempt without its calls to gateway tools, which are not to run. */
  dropCalls(): void {
    this.release();
    this.#trail.discard(this.#round);
  }

  /** Adds a message that the next model call gets, and the client never does. */
  hide(message: Item, draft: Draft): void {
    this.#trail.hide(message, draft);
    if (draft.kind === "steering") this.steering.push(message);
    this.#memorize(message);
  }

  /** Answers with an item that the gateway made in a target's name. */
  give(target: Target, item: OutputItem): void {
    this.#answeredBy(target, {});
    this.#outlet.answering(replyHeaders(target.issuer, {}));
    this.#pushWhole(item);
  }

  /** Commits and sends what has been released, so that the client does not wait for it through a follow-up. */
  flush(): Promise<void> {
    return this.#barrier.flush();
  }

  /** The last commit, and then the one ending. */
  end(end: End): Promise<void> {
    const { transaction, run, calls } = this.#context;
    if (run !== undefined && end.stop !== "tool_calls" && end.stop !== "pause") transaction.endRun(run);
    calls.record.fields.stop = end.stop;
    this.#showTraces();
    return this.#barrier.end(end);
  }

  async #readEvents(attempt: Attempt): Promise<Answer> {
    for await (const { events, bytes } of attempt.received.batches) {
      for (const event of events) {
        if (event.type === "start") attempt.start = await this.#unique(event);
        else if (event.type !== "end" && event.type !== "failed") this.#hold(attempt, event);
      }
      if (!attempt.hasContent && bytes > HOLD_BYTES) this.#outlet.stopHolding();
      if (this.#mayPass(attempt)) this.#pass(attempt);
      const last = events.at(-1);
      // The last items wait for the ending, to share its commit.
      if (last?.type === "end") attempt.late = last.late;
      if (last?.type === "end") return { items: attempt.items, end: last, usage: last.usage };
      if (this.#barrier.needsFlush) await this.#barrier.flush();
      if (last?.type === "failed") {
        const { failure, frame } = last;
        throw new FailureError(failure.kind === "state_refused" ? { ...failure, frame } : failure);
      }
      this.#context.calls.signal.throwIfAborted();
    }
    throw new FailureError(CUT);
  }

  async #unique(start: Start): Promise<Start> {
    const { id, frame } = start;
    const isTaken = frame !== undefined && id !== undefined && (await this.#context.input.isIdTaken?.(id));
    return isTaken ? { type: "start" } : start;
  }

  #hold(attempt: Attempt, event: ContentEvent): void {
    if (event.type === "item_start" && !attempt.callsGateway && this.#isGatewayCall(event.item)) {
      if (this.#mayPass(attempt)) this.#pass(attempt);
      attempt.callsGateway = true;
    }
    if (event.type === "item_end") attempt.items.push(event.item);
    if (!attempt.hasContent && (event.type === "delta" || event.type === "item_end")) {
      attempt.hasContent = true;
      this.#context.calls.record.contentBegan();
    }
    attempt.held.push(event);
  }

  #mayPass({ hasContent, callsGateway }: Attempt): boolean {
    return hasContent && !callsGateway && this.#context.input.client.stream;
  }

  /** Hands the held events to the commit barrier, in the client's form. */
  #pass(attempt: Attempt): void {
    attempt.handover ??= this.#beginHandover(attempt);
    const events: ContentEvent[] = [];
    for (const event of attempt.held) attempt.handover.translate(event, events);
    attempt.held = [];
    if (events.length > 0) this.#accept(attempt);
    for (const { item, key } of attempt.handover.finished.splice(0)) {
      this.#noteValuesIn(attempt.received, item, key);
      this.#memorize(item, key);
      this.shown.push(item);
    }
    if (events.length > 0) this.#showTraces();
    this.#barrier.push(events);
  }

  #showTraces(): void {
    for (let item = this.#traces.shift(); item !== undefined; item = this.#traces.shift()) this.#pushWhole(item);
  }

  #pushWhole(item: OutputItem): void {
    this.#barrier.push([
      { type: "item_start", index: 0, item },
      { type: "item_end", index: 0, item },
    ]);
  }

  #beginHandover(attempt: Attempt): Handover {
    const { target, sent } = attempt.received;
    // The client has had a stream's opening, and must not get a second.
    if (this.#outlet.started || this.#barrier.start !== undefined) {
      const opening = attempt.held.findIndex((event) => event.type !== "other");
      attempt.held = opening < 0 ? [] : attempt.held.slice(opening);
    }
    this.#barrier.start ??= attempt.start;
    return new Handover(this.#trail, this.#context.input.client.protocol, {
      issuer: target.issuer,
      toolbox: sent.toolbox,
      opening: target.codec.capabilities.bindsReasoning ? openingOf(sent.history) : undefined,
      hiddenIn: (call) => (this.#isGatewayCall(call) ? this.#round : undefined),
    });
  }

  /** The attempt has ended well, or the client is getting part of it. No other can replace it, so its proposal is staged. */
  #accept(attempt: Attempt): void {
    if (attempt.isAccepted) return;
    attempt.isAccepted = true;
    const { transaction, run } = this.#context;
    const { target, headers, sent } = attempt.received;
    const { issuer } = target;
    const { splices, newFiles, withheld } = sent.proposed;
    this.#answeredBy(target, headers);
    const routing = header(headers, ROUTING_HEADER);
    if (routing !== undefined && transaction.get(headerKey(routing))?.issuer.account !== issuer.account) {
      transaction.issue(headerKey(routing), { issuer });
    }
    if (this.#context.input.client.held && attempt.start?.id) transaction.issue(heldKey(attempt.start.id), { issuer });
    // A file belongs to the first account that accepts it.
    for (const key of newFiles) transaction.issue(key, { issuer });
    if (withheld.length > 0 && run !== undefined) transaction.keepWithheld(scopeOf(issuer), withheld);
    this.#context.calls.mending.succeeded(target);
    if (run !== undefined) this.#context.calls.mending.pin(target);
    for (const splice of splices) transaction.addSplice(spliceRowOf(splice));
    this.#history = applySplices(this.#history, splices);
  }

  #answeredBy(target: Target, headers: Headers): void {
    const { plan, run, transaction } = this.#context;
    const affinity = plan.answered(target, headers);
    if (run !== undefined) transaction.answeredBy(nameOf(target.issuer), affinity, plan.moveTo(target));
  }

  /** Stages what a finished item needs besides its own ledger entry. */
  #noteValuesIn({ target: { issuer }, sent }: Received<TurnRequest>, item: OutputItem, key: string): void {
    const { transaction, input } = this.#context;
    const { dropsReasoning, sealsArguments } = TRAITS[input.client.protocol];
    if (item.type === "compaction") keepCompacted(this.#context, key, sent.history);
    if (item.type === "reasoning" && sent.toolbox && !dropsReasoning) transaction.bindToGateway();
    if (item.type !== "tool_call" || !sealsArguments) return;
    for (const value of sealedArguments(item, input.client.request)) transaction.issue(argumentKey(value), { issuer });
  }
}
