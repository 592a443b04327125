import type { Failure, Reopening } from "../conversation/failure.ts";
import { blameFor, isLimit } from "./cooldowns.ts";

/** Why one account of one candidate is of no use to a turn. */
export interface Obstacle {
  readonly failure: Failure;
  /** When a limit ends, as far as we know. */
  readonly until?: number;
  readonly reopening?: Reopening;
}

/** The one failure that makes the client do the right thing about all of a turn's obstacles. */
export function explain(
  model: string,
  obstacles: readonly Obstacle[],
  last: Failure | undefined,
  now: number,
): Failure {
  // A client can compact, and the target that overflowed will then answer, whatever ails the others.
  const overflow = obstacles.find(({ failure }) => failure.kind === "context_overflow");
  if (overflow) return overflow.failure;
  if (last && blameFor(last) !== "account") return last;
  // A provider that is down may be back in a moment, so the client should retry, not wait out another's limit.
  const passing = obstacles.findLast(({ failure }) => blameFor(failure) === "target");
  if (passing) return passing.failure;

  const limits = obstacles.filter(({ failure }) => isLimit(failure));
  const [only] = limits;
  if (only === undefined) {
    return last ?? obstacles[0]?.failure ?? { kind: "unavailable", message: `No provider can serve "${model}".` };
  }
  const retryAfterMs = Math.max(0, Math.min(...limits.map(({ until = now }) => until)) - now);
  const [reopening = "never" as const] = limits.flatMap((limit) => limit.reopening ?? []).sort((a, b) => a.at - b.at);
  if (limits.length === 1) {
    // A balance that is used up has no time at which it comes back, and the provider's own error says so best.
    const isOwnWord = only.failure === last && last.kind === "quota_exhausted";
    return { ...only.failure, ...(isOwnWord ? {} : { retryAfterMs }), reopening };
  }
  const kind = limits.some(({ failure }) => failure.kind === "rate_limited") ? "rate_limited" : "quota_exhausted";
  const message = `Every account for "${model}" is at its limit. The first is free again in ${inWords(retryAfterMs)}.`;
  return { kind, message, retryAfterMs, reopening };
}

export function inWords(ms: number): string {
  const seconds = Math.ceil(ms / 1000);
  if (seconds < 120) return `${seconds} s`;
  const minutes = Math.ceil(seconds / 60);
  return minutes < 120 ? `${minutes} min` : `${Math.round(minutes / 60)} h`;
}
