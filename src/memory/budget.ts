import { hash, randomUUID } from "node:crypto";
import type { RecallLimit } from "../store/records/turn.ts";

export interface RecallLimits {
  readonly timeMs: number;
  readonly executions: number;
  readonly resultBytes: number;
  /** Distinct memories shown. */
  readonly items: number;
  /** Tokens of the follow-ups, cached ones included. */
  readonly tokens: number;
}

export const DEFAULT_RECALL_LIMITS: RecallLimits = {
  timeMs: 300_000,
  executions: 24,
  resultBytes: 512 * 1024,
  items: 64,
  tokens: 128_000,
};

export type StopReason = RecallLimit;

/** A stretch of one memory. Memories never change, so an id also names a revision. */
export interface Excerpt {
  readonly id: string;
  readonly line: string;
}

const ANSWER_MS = 20_000;
const ANSWER_TOKENS = 4_096;
const STALLED_AFTER = 3;

/** What one turn may still spend on recall. It holds counts and salted digests: no query, id or text. */
export class RecallBudget {
  readonly #limits: RecallLimits;
  readonly #now: () => number;
  readonly #deadline: number;
  readonly #answerTokens: number;
  readonly #salt = randomUUID();
  readonly #items = new Set<string>();
  readonly #excerpts = new Set<string>();
  #executions = 0;
  #bytes = 0;
  #tokens = 0;
  #fruitless = 0;

  constructor(limits: RecallLimits, now: () => number) {
    this.#limits = limits;
    this.#now = now;
    this.#deadline = now() + limits.timeMs;
    this.#answerTokens = Math.min(ANSWER_TOKENS, limits.tokens / 4);
  }

  get executions(): number {
    return this.#executions;
  }

  get itemsLeft(): number {
    return this.#limits.items - this.#items.size;
  }

  /** Until the turn's deadline, the answer's share included. */
  remainingMs(): number {
    return Math.max(0, this.#deadline - this.#now());
  }

  /** The same, less the answer's share. */
  searchMs(): number {
    return this.remainingMs() - Math.min(ANSWER_MS, this.#limits.timeMs / 2);
  }

  stopReason(): StopReason | undefined {
    if (this.searchMs() <= 0) return "time";
    if (this.#executions >= this.#limits.executions) return "execution";
    if (this.#bytes >= this.#limits.resultBytes) return "result_bytes";
    if (this.itemsLeft <= 0) return "items";
    if (this.#tokens >= this.#limits.tokens - this.#answerTokens) return "tokens";
    if (this.#fruitless >= STALLED_AFTER) return "stalled";
    return undefined;
  }

  shouldFinish(): boolean {
    return this.stopReason() !== undefined || this.#tokens >= this.#limits.tokens - 2 * this.#answerTokens;
  }

  spend(tokens: number): void {
    this.#tokens += tokens;
  }

  /** Counts one recall, and returns as many of its excerpts as the limits on bytes and items allow. */
  admit(excerpts: readonly Excerpt[]): Excerpt[] {
    const known = this.#excerpts.size;
    const admitted: Excerpt[] = [];
    for (const excerpt of excerpts) {
      const item = this.#digest(excerpt.id);
      if (!this.#items.has(item) && this.itemsLeft <= 0) continue;
      this.#bytes += Buffer.byteLength(excerpt.line);
      if (this.#bytes > this.#limits.resultBytes) break;
      this.#items.add(item);
      this.#excerpts.add(this.#digest(excerpt.line));
      admitted.push(excerpt);
    }
    this.#executions += 1;
    this.#fruitless = this.#excerpts.size > known ? 0 : this.#fruitless + 1;
    return admitted;
  }

  #digest(text: string): string {
    return hash("sha256", this.#salt + text, "base64");
  }
}
