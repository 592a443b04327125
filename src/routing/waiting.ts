import type { Failure, Reopening } from "../conversation/failure.ts";
import type { Wait } from "../store/records/threads.ts";
import { isLimit } from "./cooldowns.ts";
import { inWords } from "./exhaustion.ts";

const SECOND = 1000;
const MINUTE = 60 * SECOND;
/** How often Codex's built-in provider retries one request, which is the least of the agents. */
const USUAL_RETRIES = 5;
/** The gap between looks for an account that was added or reset, for an agent with retries to spare. */
const SHORTEST_GAP_MS = 15 * SECOND;
const LONGEST_BACKOFF_MS = 15 * MINUTE;
/** Agents sit out a shorter limit by themselves, with or without the option. */
const PASSING_MS = MINUTE;

export interface Patience {
  /** How long the user lets the agent wait. */
  readonly waitMs: number;
  readonly retries?: number;
  /** The wait that this request has come back from. */
  readonly earlier: Wait | null;
}

/**
 * What to tell an agent that may wait, in the place of a failure. The agent does the waiting, so it outlives a restart of
 * the gateway, and no request is held here. `wait` is set if it is to ask again.
 */
export function waitOut(failure: Failure, patience: Patience, now: number): { failure: Failure; wait?: Wait } {
  if (patience.waitMs === 0 || !isLimit(failure)) return { failure };
  // An agent that is long overdue was stopped or suspended, and this is a new wait.
  const earlier =
    patience.earlier && now < patience.earlier.retryAt + LONGEST_BACKOFF_MS ? patience.earlier : undefined;
  const since = earlier?.since ?? now;
  const deadline = since + patience.waitMs;
  const { reopening } = failure;
  // The reply had begun, or the turn ran out of attempts. The next request finds out what is left.
  if (reopening === undefined) return { failure: askAgain("A target reached its limit.", SECOND, now) };
  if (reopening === "never") return { failure };
  if (reopening.at > deadline) {
    const passes = failure.kind === "rate_limited" && earlier === undefined && reopening.at - now <= PASSING_MS;
    return { failure: passes ? failure : givenUp(reopening, now) };
  }

  const retries = earlier?.retries ?? 0;
  const misses = (earlier?.misses ?? 0) + (earlier !== undefined && now >= earlier.until ? 1 : 0);
  // A limit that keeps coming back would otherwise use the agent's retries up in minutes.
  const backoffMs = misses < 2 ? 0 : Math.min(5 * SECOND * 2 ** misses, LONGEST_BACKOFF_MS);
  const until = Math.min(Math.max(reopening.at, now + backoffMs), deadline);
  const retryAfterMs = nextGap(until - now, patience.retries ?? USUAL_RETRIES, retries);
  const { target, reason } = reopening;
  const cause = `Every target is at its limit. Waiting for ${target}, which reopens in ${inWords(until - now)}.`;
  return {
    failure: askAgain(cause, retryAfterMs, now),
    wait: { since, until, target, reason, retryAt: now + retryAfterMs, retries: retries + 1, misses },
  };
}

/** The provider's own words are left out, since some of them make an agent stop. Codex reads the time from the message. */
function askAgain(cause: string, retryAfterMs: number, now: number): Failure {
  const message = `${cause} Please try again in ${retryAfterMs / SECOND}s.`;
  return { kind: "rate_limited", code: "waiting", message, retryAfterMs, retryAt: now + retryAfterMs };
}

/** Spreads the retries that the agent can spare over the time left, so that it also finds a target that opens early. */
function nextGap(leftMs: number, allowed: number, used: number): number {
  const spare = Math.max(1, allowed - Math.max(USUAL_RETRIES - 1, allowed / 4) - used);
  // A second late, since the provider's clock is not ours.
  const gap = Math.min(leftMs + SECOND, Math.max(SHORTEST_GAP_MS, (leftMs + SECOND) / spare));
  return Math.max(1, Math.ceil(gap / SECOND)) * SECOND;
}

/** An agent that is set to wait retries any rate limit, for hours. A used-up quota is what stops it. */
function givenUp({ at, target }: Reopening, now: number): Failure {
  const message = `Every target is at its limit. ${target} reopens in ${inWords(at - now)}, which is later than the wait allows.`;
  return { kind: "quota_exhausted", code: "wait_too_long", message };
}
