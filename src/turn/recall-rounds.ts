import type { Draft, Trail } from "../continuity/trail.ts";
import { inputTokens } from "../conversation/events.ts";
import { type Failure, FailureError, type FailureKind, failureOf } from "../conversation/failure.ts";
import { isFromModel, type OutputItem, type ToolCall } from "../conversation/items.ts";
import type { ModelRequest } from "../conversation/request.ts";
import { mintToken } from "../conversation/tokens.ts";
import { type FunctionTool, isCallable, type Tool } from "../conversation/tools.ts";
import { createRecallSession, type RecallResult, type RecallSession } from "../memory/recall.ts";
import { RECALL_TOOL } from "../memory/recall-tool.ts";
import type { RecallFailure } from "../store/records/turn.ts";
import type { TurnContext } from "./context.ts";
import { offersTools } from "./prepare.ts";
import type { Step } from "./step.ts";

const ADDED_TOOLS = [RECALL_TOOL];
/** How often a model may call recall again after it has been told that the budget is spent. */
const REFUSED_ROUNDS = 2;
const TURNED_OFF: RecallResult = {
  text: "Memory is turned off. Do not call recall again.",
  isError: true,
  memoryIds: [],
};

const FOLLOW_UP_FAILURE: Partial<Record<FailureKind, RecallFailure>> = {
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

const namesRecall = (tools: readonly Tool[] = []) =>
  tools.some((tool) => isCallable(tool) && tool.name === RECALL_TOOL.name);

function hasOwnRecall({ tools, items }: ModelRequest): boolean {
  return namesRecall(tools) || items.some((item) => "tools" in item && namesRecall(item.tools));
}

/** The recall calls of one turn: the gateway answers them, and the client never sees them. */
export class RecallRounds {
  /** To add to the client's. */
  readonly tools: readonly FunctionTool[] | undefined;
  readonly #context: TurnContext;
  readonly #abort: (reason: FailureError) => void;
  #session: RecallSession | undefined;
  #round: Draft & { memoryIds: string[] } = newRound();
  #refusedRounds = 0;
  #deadline: NodeJS.Timeout | undefined;

  constructor(context: TurnContext, abort: (reason: FailureError) => void) {
    const { request } = context.input.client;
    this.#context = context;
    this.#abort = abort;
    // A side request on the thread's own history needs the thread's own tools, or its thinking and its cache are void.
    const continuesThread = context.run !== undefined || (offersTools(request) && request.items.some(isFromModel));
    this.tools =
      context.transaction.state.record.recall && continuesThread && !hasOwnRecall(request) ? ADDED_TOOLS : undefined;
  }

  isRecall(item: OutputItem): item is ToolCall {
    return this.tools !== undefined && item.type === "tool_call" && item.name === RECALL_TOOL.name;
  }

  roundOf(call: ToolCall): Draft | undefined {
    return this.isRecall(call) ? this.#round : undefined;
  }

  /** Runs a step's recalls, then releases the step, and adds the results to the trail. */
  async answer(step: Step, trail: Trail): Promise<void> {
    const { config, signal } = this.#context;
    const session = this.#startSession();
    const isSpent = !config.memory.enabled || session.stopReason() !== undefined;
    if (isSpent && ++this.#refusedRounds > REFUSED_ROUNDS) throw this.failure("depth_exhausted");
    const results: RecallResult[] = [];
    try {
      for (const call of step.items) {
        if (this.isRecall(call))
          results.push(config.memory.enabled ? await session.run(String(call.input), signal) : TURNED_OFF);
      }
    } catch {
      signal.throwIfAborted();
      throw this.failure("recall_execution");
    } finally {
      this.#record();
    }

    const round = this.#round;
    step.release();
    trail.callsIn(round).forEach(({ callId }, index) => {
      const { text, isError, memoryIds } = results[index] ?? TURNED_OFF;
      round.memoryIds.push(...memoryIds);
      trail.hide(
        { type: "tool_result", callId, parts: [{ type: "text", text }], isError: isError || undefined, spliced: true },
        round,
      );
    });
    this.#round = newRound();
  }

  /** Releases a step whose recalls are not to run, without them. */
  ignore(step: Step, trail: Trail): void {
    step.release();
    trail.discard(this.#round);
  }

  /** Makes a follow-up within the budget. Whatever goes wrong in it, the client learns only that it failed. */
  async followUp(run: () => Promise<Step>): Promise<Step> {
    const session = this.#startSession();
    this.#deadline = setTimeout(() => this.#abort(this.failure("resource_limit")), session.remainingMs());
    let step: Step;
    try {
      step = await run();
    } catch (error) {
      this.#context.signal.throwIfAborted();
      throw this.failure(FOLLOW_UP_FAILURE[failureOf(error).kind] ?? "follow_up_failed");
    } finally {
      clearTimeout(this.#deadline);
    }
    if (step.usage) session.spend(inputTokens(step.usage) + step.usage.output);
    this.#record();
    const hasOutput = step.items.some((item) => item.type === "message" || item.type === "tool_call");
    if (!hasOutput && step.end.stop === "stop") throw this.failure("follow_up_missing_output");
    return step;
  }

  /** An answer that is on its way is not cut off for the budget's sake. */
  followUpBegan(): void {
    clearTimeout(this.#deadline);
  }

  /** Notes that the reply could not be committed or sent, if it had a round. */
  undelivered(): void {
    if (this.#session !== undefined && !this.#context.signal.aborted) this.#record("delivery");
  }

  failure(category: RecallFailure): FailureError {
    this.#record(category);
    const failure: Failure = { kind: "provider_error", message: "recall continuation failed" };
    return new FailureError(failure);
  }

  #startSession(): RecallSession {
    const { store, config, transaction, now } = this.#context;
    const scope = { ...transaction.key, project: transaction.state.record.project };
    this.#session ??= createRecallSession({ store, limits: config.memory.budget, scope, now });
    return this.#session;
  }

  #record(failure?: RecallFailure): void {
    this.#context.recorder.record.recall = {
      calls: this.#session?.recalls ?? 0,
      stopReason: this.#session?.stopReason(),
      failure,
    };
  }
}

const newRound = (): Draft & { memoryIds: string[] } => ({
  id: mintToken(),
  kind: "recall",
  origin: null,
  memoryIds: [],
});
