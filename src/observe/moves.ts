import type { MoveRecord, Wait } from "../store/records/threads.ts";

const DAY_MS = 86_400_000;

const WHY: Record<MoveRecord["reason"], (from: string) => string> = {
  limit: (from) => `${from} was at its limit`,
  failure: (from) => `${from} failed`,
  unavailable: (from) => `${from} could not take the request`,
  return: (from) => `it is free again, so ${from} is no longer needed`,
  hand: (from) => `it was moved from ${from} by hand`,
};

/** "03:10" by this machine's clock, with the date if that is a day or more from now. */
export function clockTime(at: number, now: number): string {
  const [date, time = ""] = new Date(at).toLocaleString("sv").split(" ");
  return Math.abs(at - now) < DAY_MS ? time.slice(0, 5) : `${date} ${time.slice(0, 5)}`;
}

export function describeMove({ thread, at, from, to, reason }: MoveRecord, now: number, main = thread): string {
  const who = thread.startsWith(`${main}/`) ? "a sub-agent" : "the conversation";
  return `At ${clockTime(at, now)} ${who} went ${reason === "return" ? "back " : ""}to ${to}: ${WHY[reason](from)}.`;
}

export function describeWait(
  { until, reason, target }: Pick<Wait, "until" | "reason" | "target">,
  now: number,
): string {
  const why = reason === "quota_exhausted" ? "has used up its quota" : "is rate-limited";
  return `waiting until ${clockTime(until, now)}: ${target} ${why}`;
}
