import type { Counts } from "./types.ts";

export type Problem = "refusals" | "silentDrops" | "droppedReasoning" | "foreignValues";

const keptMessages = 1000;

/** The counters, and the first messages behind those that mean a caller's mistake. */
export class Tally {
  readonly counts: Counts = {
    requests: 0,
    refusals: 0,
    silentDrops: 0,
    droppedReasoning: 0,
    foreignValues: 0,
    overflows: 0,
    limited: 0,
    faults: 0,
    aborted: 0,
    refreshes: 0,
    refreshReuses: 0,
  };
  readonly refusals: string[] = [];
  readonly problems: string[] = [];

  note(problem: Problem, message: string): void {
    this.counts[problem]++;
    if (this.problems.length < keptMessages) this.problems.push(`${problem}: ${message}`);
    if (problem === "refusals" && this.refusals.length < keptMessages) this.refusals.push(message);
  }
}
