import { setTimeout as sleep } from "node:timers/promises";
import { type Failure, FailureError } from "../conversation/failure.ts";
import type { Target } from "../providers/target.ts";
import type { Plan } from "../routing/plan.ts";
import type { AttemptRecord } from "../store/records/turn.ts";
import { mayHaveArrived, nextStep } from "./next-step.ts";

const RETRY_WAIT_MS = 200;

export type Cause = AttemptRecord["cause"];

export type Outcome<Result> =
  | { readonly type: "answered"; readonly result: Result }
  /** Nothing was sent: the target could not give a right answer. */
  | { readonly type: "unsuitable"; readonly failure: Failure }
  | {
      readonly type: "failed";
      readonly failure: Failure;
      /** Withholds whatever a refusal may have meant. False if the request held nothing of the kind. */
      withholdSuspects?(): Promise<boolean>;
    };

export interface AttemptsOptions {
  readonly plan: Plan;
  readonly budget: number;
  readonly signal: AbortSignal;
  /** Whether content has gone out to the client. */
  begun(): boolean;
}

/** The only place that retries: one budget for all the model calls of a turn. */
export class Attempts {
  readonly #options: AttemptsOptions;
  #target: Target | undefined;
  #attemptsLeft: number;
  #mayResend = true;
  #mayRetry = true;

  constructor(options: AttemptsOptions) {
    this.#options = options;
    this.#attemptsLeft = options.budget;
  }

  /** Makes one model call, on the target that answered last if there is one. Throws the failure for the client. */
  async run<Result>(
    first: Cause,
    attempt: (target: Target, cause: Cause) => Promise<Outcome<Result>>,
  ): Promise<Result> {
    const { plan, signal } = this.#options;
    let cause = first;
    let target = this.#target ?? (await plan.next());
    let last: Failure | undefined;
    while (target !== undefined) {
      signal.throwIfAborted();
      const outcome = await attempt(target, cause);
      if (outcome.type === "answered") {
        this.#target = target;
        return outcome.result;
      }
      signal.throwIfAborted();
      last = outcome.failure;
      if (outcome.type === "unsuitable") target = await plan.next();
      else ({ target, cause } = await this.#recover(target, outcome));
      if (target === undefined && outcome.type === "unsuitable") throw new FailureError(last);
    }
    throw new FailureError(plan.exhausted(last));
  }

  async #recover(
    target: Target,
    outcome: Outcome<never> & { type: "failed" },
  ): Promise<{ target?: Target; cause: Cause }> {
    const { plan, signal, begun } = this.#options;
    const { failure } = outcome;
    const progress = {
      begun: begun(),
      attemptsLeft: --this.#attemptsLeft,
      mayResend: this.#mayResend,
      mayRetry: this.#mayRetry,
    };
    const step = nextStep(failure, progress);
    // Also with no resend left, so that the client's next request does not pay again.
    const withheld = failure.kind === "state_refused" && (await outcome.withholdSuspects?.());
    if (step === "rebuild" && withheld) {
      this.#mayResend = false;
      return { target, cause: "rebuild" };
    }
    await plan.failed(target, failure);
    if (step === "fail" || step === "rebuild") throw new FailureError(failure);

    const next = await plan.next();
    if (next !== undefined || step === "failover") return { target: next, cause: "failover" };
    this.#mayRetry = false;
    if (mayHaveArrived(failure)) this.#mayResend = false;
    await sleep(failure.retryAfterMs ?? RETRY_WAIT_MS, undefined, { signal }).catch(() => signal.throwIfAborted());
    return { target, cause: "retry" };
  }
}
