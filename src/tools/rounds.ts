import { inputTokens } from "../conversation/events.ts";
import { FailureError, type FailureKind, failureOf } from "../conversation/failure.ts";
import type { OutputItem, ToolCall } from "../conversation/items.ts";
import type { FunctionTool } from "../conversation/tools.ts";
import type { Answer } from "../model/ask.ts";
import type { Cause } from "../model/call.ts";
import { GATEWAY_TOOLS } from "./index.ts";
import type { GatewayTool, RoundFailure, Scope, ToolOutcome, ToolSession } from "./tool.ts";

/** How often a model may call a tool again after it has been told that the allowance is spent. */
const REFUSED_ROUNDS = 2;
/** For a tool that has no allowance of its own. */
const MOST_ROUNDS = 24;

const FOLLOW_UP_FAILURE: Partial<Record<FailureKind, RoundFailure>> = {
  invalid_request: "follow_up_setup",
  state_refused: "follow_up_setup",
  unreachable: "follow_up_transport",
  cut: "follow_up_transport",
  timeout: "follow_up_transport",
  malformed_reply: "follow_up_protocol",
  context_overflow: "resource_limit",
  too_large: "resource_limit",
  unavailable: "delivery",
  internal: "unexpected",
};

interface Running {
  readonly tool: GatewayTool;
  readonly session: ToolSession;
  rounds: number;
  refusedRounds: number;
}

/** Runs the gateway tools of one turn. A round is one reply's calls to them, and is followed by another model call. */
export class ToolRounds {
  /** The tools to add to the client's, if any. */
  readonly definitions: readonly FunctionTool[] | undefined;
  readonly #scope: Scope;
  readonly #controller: AbortController;
  readonly #running = new Map<string, Running>();
  /** The tools that the latest round called. */
  #latest: Running[] = [];

  /** `controller` is the turn's. It is aborted if a follow-up runs out of time. */
  constructor(definitions: readonly FunctionTool[] | undefined, scope: Scope, controller: AbortController) {
    this.definitions = definitions;
    this.#scope = scope;
    this.#controller = controller;
  }

  /** Whether an item is a call that the gateway answers. */
  readonly owns = (item: OutputItem): item is ToolCall =>
    item.type === "tool_call" && this.definitions?.some(({ name }) => name === item.name) === true;

  /** Runs a round, one call at a time. */
  async run(calls: readonly ToolCall[]): Promise<ToolOutcome[]> {
    const { signal } = this.#controller;
    this.#latest = [...new Set(calls.map(({ name }) => this.#start(name)))];
    for (const running of this.#latest) {
      const isSpent = running.session.allowance?.isSpent() ?? running.rounds++ >= MOST_ROUNDS;
      if (isSpent && ++running.refusedRounds > REFUSED_ROUNDS) throw this.#failure("depth_exhausted");
    }
    const outcomes: ToolOutcome[] = [];
    try {
      for (const call of calls) outcomes.push(await this.#start(call.name).session.run(call, signal));
    } catch {
      signal.throwIfAborted();
      throw this.#failure("execution");
    }
    this.#report();
    return outcomes;
  }

  /**
   * Makes the model call that follows a round, within the tools' time. An answer that is on its way is not cut off for
   * that. Whatever goes wrong, the client learns only that it failed: the provider's error may quote the hidden round.
   */
  async followUp(call: (cause: Cause) => Promise<Answer>, isAnswering: () => boolean): Promise<Answer> {
    const allowances = this.#latest.flatMap(({ session }) => session.allowance ?? []);
    const giveUp = () => isAnswering() || this.#controller.abort(this.#failure("resource_limit"));
    const remainingMs = Math.min(this.#scope.config.timeouts.turnMs, ...allowances.map((one) => one.remainingMs()));
    const deadline = setTimeout(giveUp, remainingMs);
    let answer: Answer;
    try {
      answer = await call(this.#latest[0]?.tool.cause ?? "tool");
    } catch (error) {
      this.#controller.signal.throwIfAborted();
      throw this.#failure(FOLLOW_UP_FAILURE[failureOf(error).kind] ?? "follow_up_failed");
    } finally {
      clearTimeout(deadline);
    }
    const { items, end, usage } = answer;
    if (usage) for (const allowance of allowances) allowance.spend(inputTokens(usage) + usage.output);
    this.#report();
    const hasOutput = items.some((item) => item.type === "message" || item.type === "tool_call");
    if (!hasOutput && end.stop === "stop") throw this.#failure("follow_up_missing_output");
    return answer;
  }

  /** Notes that the reply could not be committed or sent. */
  undelivered(): void {
    if (!this.#controller.signal.aborted) this.#report("delivery");
  }

  #start(name: string): Running {
    const known = this.#running.get(name);
    if (known) return known;
    const tool = GATEWAY_TOOLS.find(({ definition }) => definition.name === name) ?? missingTool(name);
    const running = { tool, session: tool.start(this.#scope), rounds: 0, refusedRounds: 0 };
    this.#running.set(name, running);
    return running;
  }

  #failure(category: RoundFailure): FailureError {
    this.#report(category);
    const names = this.#latest.map(({ tool }) => tool.definition.name).join(" and ");
    return new FailureError({ kind: "provider_error", message: `${names} continuation failed` });
  }

  #report(failure?: RoundFailure): void {
    for (const { session } of this.#latest) session.report?.(failure);
  }
}

/** A thread that was imported from a later release may have a tool that this one lacks. */
function missingTool(name: string): GatewayTool {
  const outcome = { text: `${name} is not available here. Do not call it again.`, isError: true };
  return {
    definition: { kind: "function", name },
    isOffered: () => false,
    start: () => ({ run: async () => outcome }),
  };
}
