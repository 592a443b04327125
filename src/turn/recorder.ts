import type { Usage } from "../conversation/events.ts";
import type { Failure } from "../conversation/failure.ts";
import type { Target } from "../providers/target.ts";
import type { Router } from "../routing/plan.ts";
import type { AttemptRecord, TurnRecord } from "../store/records/turn.ts";
import type { TurnInput, TurnObserver } from "./ports.ts";

type Mutable<Fields> = { -readonly [Field in keyof Fields]: Fields[Field] };

/** The model's name is the client's text, and a record is stored. */
const LONGEST_NAME = 200;

/** Keeps a turn's record, and shields the turn from whoever watches it. */
export class Recorder {
  readonly record: Mutable<Omit<TurnRecord, "attempts">> & { attempts: Mutable<AttemptRecord>[] };
  readonly #observer: TurnObserver;
  readonly #now: () => number;
  readonly #targets: Target[] = [];

  constructor({ id, caller, client }: TurnInput, observer: TurnObserver, now: () => number) {
    this.#observer = observer;
    this.#now = now;
    this.record = {
      id,
      tenant: caller.tenant,
      keyId: caller.keyId,
      protocol: client.protocol,
      purpose: client.hints.purpose,
      model: client.model.slice(0, LONGEST_NAME),
      startedAt: now(),
      durationMs: 0,
      outcome: "running",
      attempts: [],
      steered: 0,
    };
    try {
      observer.started(id, () => ({ ...this.record, durationMs: this.#elapsed() }));
    } catch {
      // Watching never changes the answer.
    }
  }

  /** Returns the function that ends the attempt's record. */
  attempt(target: Target, facts: Pick<AttemptRecord, "cause" | "losses" | "decisions">) {
    const { provider, model, account } = target.issuer;
    const attempt: Mutable<AttemptRecord> = { ...facts, provider, model, account, durationMs: 0 };
    const startedAt = this.#now();
    this.record.attempts.push(attempt);
    this.#targets.push(target);
    return (usage: Usage | undefined, failure?: Failure): void => {
      Object.assign(attempt, {
        durationMs: this.#now() - startedAt,
        usage,
        failure: failure?.kind,
        status: failure?.upstream?.status,
      });
    };
  }

  contentBegan(): void {
    this.record.firstContentMs ??= this.#elapsed();
  }

  async finish(router: Router, failure?: Failure, error?: unknown): Promise<void> {
    const { record } = this;
    record.durationMs = this.#elapsed();
    record.failure = failure?.kind;
    record.outcome = failure === undefined ? "completed" : failure.kind === "cancelled" ? "cancelled" : "failed";
    try {
      for (const [index, attempt] of record.attempts.entries()) {
        const target = this.#targets[index];
        if (target && attempt.usage) attempt.cost = await router.cost(target, attempt.usage).catch(() => undefined);
      }
      this.#observer.finished(record, error);
    } catch {
      // Watching never changes the answer.
    }
  }

  #elapsed(): number {
    return this.#now() - this.record.startedAt;
  }
}
