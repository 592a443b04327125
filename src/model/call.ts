import { setTimeout as sleep } from "node:timers/promises";
import type { Config } from "../config/schema.ts";
import type { Usage } from "../conversation/events.ts";
import { type Failure, FailureError } from "../conversation/failure.ts";
import type { ModelRequest } from "../conversation/request.ts";
import type { EncodedRequest } from "../protocols/codec.ts";
import { mendingReader } from "../protocols/mends/reply.ts";
import { redactFailure } from "../providers/redaction.ts";
import type { SendContext, Target, UpstreamReply } from "../providers/target.ts";
import type { Plan } from "../routing/plan.ts";
import type { AttemptRecord } from "../store/records/turn.ts";
import type { Headers } from "../wire/headers.ts";
import type { OpenRecord } from "./open-record.ts";
import { type Batch, readReply } from "./read-reply.ts";
import type { Mending } from "./repairs/mending.ts";
import { mayHaveArrived, remedyFor } from "./retry-policy.ts";
import { WatchedReader } from "./watched-reader.ts";

const RETRY_WAIT_MS = 200;

export type Cause = AttemptRecord["cause"];

/** What all the model calls of one turn or job may spend between them. */
export interface Budget {
  readonly replyBytes: number;
  attemptsLeft: number;
  mayResend: boolean;
  mayRetry: boolean;
}

export function newBudget({ attempts, replyBytes }: Config["limits"]): Budget {
  return { replyBytes, attemptsLeft: attempts, mayResend: true, mayRetry: true };
}

export interface CallOptions {
  readonly signal: AbortSignal;
  readonly budget: Budget;
  readonly record: OpenRecord;
  readonly mending: Mending;
  /** What the provider is told of where the call comes from. */
  readonly origin: Pick<SendContext, "clientProtocol" | "thread" | "turn">;
  /** Why the first attempt is made, if it is not the first of its turn. */
  readonly cause?: Cause;
  /** Set for a call that is part of a turn, but has a job of its own. */
  readonly purpose?: AttemptRecord["purpose"];
}

/** A request, ready for one target. */
export interface Prepared extends Pick<AttemptRecord, "losses" | "decisions"> {
  readonly request: ModelRequest;
  readonly encoded: EncodedRequest;
  /** The client's, as far as this target may have them. */
  readonly headers: Headers;
  /** Keeps whatever a refusal may have meant out of the next build. False if the request held nothing of the kind. */
  withholdSuspects?(failure: Failure): Promise<boolean>;
}

/** A reply that a provider has begun. Read either its `batches` or its `body`. */
export interface Received<Sent extends Prepared = Prepared> extends UpstreamReply {
  readonly target: Target;
  readonly sent: Sent;
  readonly batches: AsyncIterable<Batch>;
}

export interface Consumer<Sent extends Prepared, Answer> {
  /** Whether content has been passed on, after which nothing may be retried. */
  readonly begun?: boolean;
  /** Throws a `FailureError` if the reply fails. */
  read(received: Received<Sent>): Promise<Answer>;
}

type Metered = { readonly usage: Usage | undefined };

/** For `build` to throw if a target could not give a right answer. Nothing was sent, so it costs no attempt. */
export class Unsuitable extends FailureError {}

/** A failure of a request that was sent. */
class AttemptError extends FailureError {
  readonly sent: Prepared;

  constructor(failure: Failure, sent: Prepared) {
    super(failure);
    this.sent = sent;
  }
}

/** One model call. Each attempt is built afresh for its target. If none succeeds, it throws the failure to report. */
export function callModel<Sent extends Prepared, Answer extends Metered>(
  plan: Plan,
  build: (target: Target) => Sent | Promise<Sent>,
  consumer: Consumer<Sent, Answer>,
  options: CallOptions,
): Promise<Answer> {
  const attempt = async (target: Target, cause: Cause) =>
    callTarget(target, await build(target), consumer, { ...options, cause });
  return tryTargets(plan, attempt, consumer, options);
}

/** The only retry loop. */
export async function tryTargets<Answer>(
  plan: Plan,
  attempt: (target: Target, cause: Cause) => Promise<Answer>,
  consumer: { readonly begun?: boolean },
  options: CallOptions,
): Promise<Answer> {
  let { cause = "first" } = options;
  let target = plan.current ?? (await plan.next());
  let last: Failure | undefined;
  while (target !== undefined) {
    options.signal.throwIfAborted();
    try {
      const answer = await attempt(target, cause);
      plan.current = target;
      return answer;
    } catch (error) {
      if (!(error instanceof FailureError)) throw error;
      options.signal.throwIfAborted();
      last = error.failure;
      if (error instanceof Unsuitable) target = await plan.next();
      else ({ target, cause } = await recover(plan, target, error, consumer.begun ?? false, options));
      if (target === undefined && error instanceof Unsuitable) throw error;
    }
  }
  throw new FailureError(plan.exhausted(last));
}

/** Where to try next after a failure, and why. It throws if the failure is final. */
async function recover(
  plan: Plan,
  target: Target,
  error: FailureError,
  begun: boolean,
  { budget, signal, mending }: CallOptions,
): Promise<{ target?: Target; cause: Cause }> {
  const { failure } = error;
  budget.attemptsLeft--;
  const remedy = remedyFor(failure, { ...budget, begun });
  const sent = error instanceof AttemptError ? error.sent : undefined;
  // Also with no resend left, so that the client's next request does not pay again.
  const withheld = failure.kind === "state_refused" && (await sent?.withholdSuspects?.(failure));
  if (remedy === "rebuild" && withheld) {
    budget.mayResend = false;
    return { target, cause: "rebuild" };
  }
  const mayRepair = sent !== undefined && !begun && budget.attemptsLeft > 0;
  if (mayRepair && mending.repair(target, sent, failure)) return { target, cause: "repair" };
  await plan.failed(target, failure);
  if (remedy === "fail" || remedy === "rebuild") throw error;

  const next = await plan.next();
  if (next !== undefined || remedy === "failover") return { target: next, cause: "failover" };
  budget.mayRetry = false;
  if (mayHaveArrived(failure)) budget.mayResend = false;
  await sleep(failure.retryAfterMs ?? RETRY_WAIT_MS, undefined, { signal }).catch(() => signal.throwIfAborted());
  return { target, cause: "retry" };
}

/** One attempt: sends the request, has the consumer read the reply, and records it however it ends. */
export async function callTarget<Sent extends Prepared, Answer extends Metered>(
  target: Target,
  sent: Sent,
  consumer: Consumer<Sent, Answer>,
  { signal, budget, record, mending, origin, cause = "first", purpose }: CallOptions,
): Promise<Answer> {
  const { request, encoded, losses, decisions } = sent;
  const { codec } = target;
  const { finish, recording } = record.attempt(target, request, {
    cause,
    purpose,
    losses,
    decisions,
    repairs: mending.repairsFor(target),
  });
  const reader = new WatchedReader(mendingReader(codec, request, encoded.losses));
  try {
    const reply = await target.send(encoded, { ...origin, clientHeaders: sent.headers, signal, recording });
    reader.redact = reply.redact;
    const form = { unary: encoded.unary ?? false, maxBytes: budget.replyBytes, asStream: codec.asStream };
    const { headers, body } = reply;
    const answer = await consumer.read({ target, sent, headers, body, batches: readReply(reply, reader, form) });
    finish({ usage: answer.usage ?? reader.usage });
    mending.succeeded(target);
    return answer;
  } catch (thrown) {
    const error = signal.aborted ? signal.reason : thrown;
    finish(reader.usageSoFar(request, signal.aborted), error);
    throw error instanceof FailureError
      ? new AttemptError(redactFailure(error.failure, reader.redact ?? String), sent)
      : error;
  }
}
