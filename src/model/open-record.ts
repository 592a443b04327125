import type { Usage } from "../conversation/events.ts";
import { FailureError, failureOf } from "../conversation/failure.ts";
import type { Target } from "../providers/target.ts";
import type { Router } from "../routing/router.ts";
import type { AttemptRecord, TurnRecord } from "../store/records/turn.ts";

/** Watches turns. Nothing that it does or throws can affect one. */
export interface TurnObserver {
  /** `snapshot` gives the record as it stands, for as long as the turn runs. */
  started(id: string, snapshot: () => TurnRecord): void;
  /** `error` is set if the turn failed on something unexpected. */
  finished(record: TurnRecord, error?: unknown): void;
}

type Mutable<Fields> = { -readonly [Field in keyof Fields]: Fields[Field] };

type Opening = Pick<TurnRecord, "id" | "tenant" | "keyId" | "protocol" | "purpose" | "model">;

/** The model's name is the client's text, and a record is stored. */
const LONGEST_NAME = 200;

/** The record of a turn or a job while it runs. It lists and prices each attempt, and hides its observer's errors. */
export class OpenRecord {
  readonly fields: Mutable<Omit<TurnRecord, "attempts">> & { attempts: Mutable<AttemptRecord>[] };
  readonly #observer: TurnObserver;
  readonly #now: () => number;
  readonly #targets: Target[] = [];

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
    } catch {
      // Watching never changes the answer.
    }
  }

  /** Returns the function that ends the attempt's record. */
  attempt(target: Target, facts: Pick<AttemptRecord, "cause" | "purpose" | "losses" | "repairs" | "decisions">) {
    const { provider, model, account } = target.issuer;
    const attempt: Mutable<AttemptRecord> = { ...facts, provider, model, account, durationMs: 0 };
    const startedAt = this.#now();
    this.fields.attempts.push(attempt);
    this.#targets.push(target);
    return (usage: Usage | undefined, error?: unknown): void => {
      const failure = error === undefined ? undefined : failureOf(error);
      Object.assign(attempt, {
        durationMs: this.#now() - startedAt,
        usage,
        failure: failure?.kind,
        status: failure?.upstream?.status,
      });
    };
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
    fields.outcome = failure === undefined ? "completed" : failure.kind === "cancelled" ? "cancelled" : "failed";
    try {
      for (const [index, attempt] of fields.attempts.entries()) {
        const target = this.#targets[index];
        if (target && attempt.usage) attempt.cost = await router.cost(target, attempt.usage).catch(() => undefined);
      }
      this.#observer.finished(fields, error instanceof FailureError ? undefined : error);
    } catch {
      // Watching never changes the answer.
    }
  }

  #elapsed(): number {
    return this.#now() - this.fields.startedAt;
  }
}
