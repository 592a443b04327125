import { defaultScript, summaryOf } from "./default-script.ts";
import { play, playRaw } from "./play.ts";
import type { Context, Failure, Generation, Protocol, Request } from "./protocol.ts";
import type { FailureKind, Fault, FaultDetail, RecordedRequest, Reply, ReplyParts, Script, View } from "./types.ts";
import { PromptCache, promptSegments, totalTokens } from "./usage.ts";
import type { Wire } from "./wire.ts";

type FailureFault = Extract<FaultDetail, { type: FailureKind }>;

const detailOf = (fault: Fault): FaultDetail => (typeof fault === "string" ? { type: fault } : fault);
const isFailure = (fault: FaultDetail): fault is FailureFault =>
  !["cut", "reset", "silence", "chunks", "raw"].includes(fault.type);

/** Decides what a valid request gets: a limit, an overflow, a fault or the script's reply. */
export class Model {
  script: Script;
  readonly replies: (Reply | Script)[] = [];
  readonly faults: { fault: Fault; times: number }[] = [];
  /** By account. */
  readonly limits = new Map<string, FailureFault>();
  readonly #cache = new PromptCache();
  readonly #context: Context;
  readonly #protocol: Protocol;

  constructor(context: Context, protocol: Protocol) {
    this.#context = context;
    this.#protocol = protocol;
    this.script = context.options.script ?? defaultScript;
  }

  async respond(request: Request, generation: Generation, record: RecordedRequest, wire: Wire): Promise<void> {
    const [context, protocol] = [this.#context, this.#protocol];
    const { prompt, scope } = generation;
    const view = viewOf(request, generation, wire.signal);
    record.view = view;
    context.issuer.countDropped(prompt.history, scope);

    const segments = generation.segments ?? promptSegments(prompt);
    const size = { tokens: totalTokens(segments), window: context.options.contextWindow ?? protocol.contextWindow };
    const errorFor = (fault: FailureFault) => protocol.failure(this.#failure(fault, generation, size));
    const limit = this.#limit(view, size);
    if (limit) return wire.answer(errorFor(limit));

    let fault = this.#nextFault();
    // A fault that leaves no room for content does not use up a queued reply.
    const silent = generation.mute || (fault && forestalls(fault));
    const reply: ReplyParts = silent ? { reasoning: false } : await this.#nextReply(view);
    fault ??= reply.fault ? detailOf(reply.fault) : undefined;
    if (fault) context.tally.counts.faults++;
    if (fault?.type === "reset") wire.reset();
    if (fault?.type === "raw") return playRaw(wire, fault);
    if (fault?.type === "silence" && fault.afterItems === undefined) await wire.pause(fault.ms);
    const error = fault && isFailure(fault) ? errorFor(fault) : undefined;
    if (error && fault && isFailure(fault) && fault.afterItems === undefined) return wire.answer(error);

    const owner = { account: view.account, model: view.model };
    const usage = this.#cache.charge(JSON.stringify(owner), segments, generation.segments !== undefined);
    record.usage = usage;
    const state = context.issuer.beginReply(owner, scope, prompt.history);
    await play({ context, protocol, generation, state, reply, usage, wire, fault, error });
  }

  #limit(view: View, { tokens, window }: Pick<Failure, "tokens" | "window">): FailureFault | undefined {
    const { counts } = this.#context.tally;
    const limit = this.limits.get(view.account);
    if (limit !== undefined) {
      counts.limited++;
      return limit;
    }
    if (tokens <= window) return undefined;
    counts.overflows++;
    return { type: "overflow" };
  }

  #failure(fault: FailureFault, { presented }: Generation, size: Pick<Failure, "tokens" | "window">): Failure {
    if (fault.type === "opaque_value") this.#context.issuer.excuse(presented.map(({ value }) => value));
    return {
      kind: fault.type,
      retryAfterSeconds: fault.retryAfterSeconds ?? (fault.type === "quota" ? 3600 : 1),
      tokens: Math.max(size.tokens, size.window + 1),
      window: size.window,
      suspect: presented.find(({ value }) => value === fault.value) ?? presented[0],
    };
  }

  #nextFault(): FaultDetail | undefined {
    const [next] = this.faults;
    if (next && --next.times <= 0) this.faults.shift();
    return next && detailOf(next.fault);
  }

  async #nextReply(view: View): Promise<ReplyParts> {
    const source = this.replies.shift() ?? this.script;
    const reply = typeof source === "function" ? await source(view) : source;
    const parts = typeof reply === "string" ? { text: reply } : reply;
    if (!view.compaction) return parts;
    return { reasoning: false, text: parts.text ?? summaryOf(view), usage: parts.usage, fault: parts.fault };
  }
}

function forestalls(fault: FaultDetail): boolean {
  if (isFailure(fault)) return !fault.afterItems;
  if (fault.type === "cut") return !fault.afterItems && !fault.afterBytes;
  if (fault.type === "silence") return !fault.afterItems && fault.ms === undefined;
  return fault.type !== "chunks";
}

function viewOf({ account, headers, body }: Request, { prompt }: Generation, signal: AbortSignal): View {
  const { history } = prompt;
  const unanswered = history.slice(history.findLastIndex((entry) => entry.role === "assistant") + 1);
  const userText = history.findLast((entry) => entry.role === "user")?.text ?? "";
  return { ...prompt, account, headers, body, signal, userText, results: unanswered.flatMap((entry) => entry.results) };
}
