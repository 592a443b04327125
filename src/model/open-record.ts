import type { Usage } from "../conversation/events.ts";
import { type Failure, FailureError, failureOf } from "../conversation/failure.ts";
import type { ModelRequest } from "../conversation/request.ts";
import { Recording } from "../providers/recording.ts";
import type { Target } from "../providers/target.ts";
import type { Router } from "../routing/router.ts";
import type { AttemptRecord, TurnRecord } from "../store/records/turn.ts";

/** Watches turns. Nothing that it does or throws can affect one. */
export interface TurnObserver {
  /** `snapshot` gives the record as it stands, for as long as the turn runs. */
  started(id: string, snapshot: () => TurnRecord): void;
  /** `error` is set if the turn failed on something unexpected. */
  finished(record: TurnRecord, error?: unknown, details?: TurnDetails): void;
  /** Whether it wants the bytes of this turn's attempts. */
  captures?(id: string): boolean;
}

/** What a record leaves out, since it is conversation content. */
export interface TurnDetails {
  /** One for each of the record's attempts. */
  readonly calls: readonly Call[];
  /** In US dollars. It never rejects. */
  price(target: Target, usage: Usage): Promise<number | undefined>;
}

interface Call {
  readonly target: Target;
  readonly request: ModelRequest;
  readonly startedAt: number;
  readonly recording: Recording | undefined;
}

type Mutable<Fields> = { -readonly [Field in keyof Fields]: Fields[Field] };

type Opening = Pick<TurnRecord, "id" | "tenant" | "keyId" | "protocol" | "purpose" | "model">;

/** The model's name is the client's text, and a record is stored. */
const LONGEST_NAME = 200;

/** A name, a rule, a cap or a cooldown. Any other message could quote the conversation or a provider. */
const isOwnRefusal = ({ kind, code }: Failure) =>
  code === "model_not_found" || code === "model_not_allowed" || kind === "rate_limited" || kind === "quota_exhausted";

/** The record of a turn or a job while it runs. It lists and prices each attempt, and hides its observer's errors. */
export class OpenRecord {
  readonly fields: Mutable<Omit<TurnRecord, "attempts">> & { attempts: Mutable<AttemptRecord>[] };
  readonly #observer: TurnObserver;
  readonly #now: () => number;
  readonly #calls: Call[] = [];
  readonly #isCaptured: boolean = false;

  constructor(opening: Opening, observer: TurnObserver, now: () => number) {
    this.#observer = observer;
    this.#now = now;
    this.fields = {
      ...opening,
      model: opening.model.slice(0, LONGEST_NAME),
      startedAt: now(),
      durationMs: 0,
      outcome: "running",
      attempts: [],
      steered: 0,
    };
    try {
      observer.started(opening.id, () => ({ ...this.fields, durationMs: this.#elapsed() }));
      this.#isCaptured = observer.captures?.(opening.id) ?? false;
    } catch {
      // Watching never changes the answer.
    }
  }

  /** `finish` ends the attempt's record. */
  attempt(
    target: Target,
    request: ModelRequest,
    facts: Pick<AttemptRecord, "cause" | "purpose" | "losses" | "repairs" | "decisions">,
  ) {
    const { provider, model, account } = target.issuer;
    const attempt: Mutable<AttemptRecord> = { ...facts, provider, model, account, durationMs: 0 };
    const startedAt = this.#now();
    this.fields.attempts.push(attempt);
    const recording = this.#isCaptured ? new Recording() : undefined;
    this.#calls.push({ target, request, startedAt, recording });
    const finish = (counted: Pick<AttemptRecord, "usage" | "estimated">, error?: unknown): void => {
      const failure = error === undefined ? undefined : failureOf(error);
      Object.assign(attempt, {
        durationMs: this.#now() - startedAt,
        ...counted,
        failure: failure?.kind,
        status: failure?.upstream?.status,
      });
    };
    return { finish, recording };
  }

  contentBegan(): void {
    this.fields.firstContentMs ??= this.#elapsed();
  }

  /** `error` is what the work ended on, if it failed. Never rejects. */
  async close(router: Router, error?: unknown): Promise<void> {
    const { fields } = this;
    const failure = error === undefined ? undefined : failureOf(error);
    fields.durationMs = this.#elapsed();
    fields.failure = failure?.kind;
    if (failure !== undefined && fields.attempts.length === 0 && isOwnRefusal(failure)) {
      Object.assign(fields, { refusal: failure.message, code: failure.code });
    }
    fields.outcome = failure === undefined ? "completed" : failure.kind === "cancelled" ? "cancelled" : "failed";
    const price = (target: Target, usage: Usage) => router.cost(target, usage).catch(() => undefined);
    try {
      for (const [index, attempt] of fields.attempts.entries()) {
        const target = this.#calls[index]?.target;
        if (target && attempt.usage) attempt.cost = await price(target, attempt.usage);
      }
      this.#observer.finished(fields, error instanceof FailureError ? undefined : error, { calls: this.#calls, price });
    } catch {
      // Watching never changes the answer.
    }
  }

  #elapsed(): number {
    return this.#now() - this.fields.startedAt;
  }
}
