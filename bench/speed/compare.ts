import { digest } from "#dist/wire/digest.js";
import { forgiving } from "./subject.ts";
import type { Sample, Trial } from "./workload.ts";

export interface Effort {
  /** In each round. */
  readonly turns: number;
  readonly rounds: number;
  /** For a peer, which is otherwise sampled once. */
  readonly peerRounds?: number;
}

/**
 * Samples the trials in turn, round after round, so that a busy moment falls on all alike. CPU is the mean of the rounds:
 * a median would leave out the full collections.
 */
export async function compare(
  trials: readonly Trial[],
  { turns, rounds, peerRounds = 1 }: Effort,
  pace?: (on: boolean) => Promise<unknown>,
): Promise<Map<Trial, Sample>> {
  const samples = new Map<Trial, Sample[]>(trials.map((trial) => [trial, []]));
  await growAncestors(trials);
  for (let round = 0; round < rounds; round++) {
    for (const [trial, taken] of shuffled([...samples], round)) {
      const { subject } = trial.lane;
      if (subject.isPeer && round >= peerRounds) continue;
      // A peer's turns take several times as long, so fewer of them fill as many ticks of the clock.
      const sample = await forgiving(subject, async () => {
        const threads = await trial.prepare(Math.ceil(subject.isPeer ? turns / 4 : turns));
        await pace?.(true);
        return trial.measure(threads).finally(() => pace?.(false));
      });
      if (sample !== undefined) taken.push(sample);
    }
  }
  const summary = (taken: readonly Sample[]): Sample => ({
    cpuMsPerTurn: taken.reduce((sum, sample) => sum + sample.cpuMsPerTurn, 0) / taken.length,
    firstDeltaMs: taken.flatMap((sample) => sample.firstDeltaMs),
  });
  return new Map([...samples].map(([trial, taken]) => [trial, summary(taken)]));
}

/** Full collections come at a steady beat. In a fixed order, they would fall on the same routes in every round. */
function shuffled<Element>(list: readonly Element[], seed: number): Element[] {
  const ranked = list.map((element, at) => ({ element, rank: digest(`${seed}:${at}`) }));
  return ranked.sort((a, b) => (a.rank < b.rank ? -1 : 1)).map(({ element }) => element);
}

/** Side by side, since none of this is measured. */
function growAncestors(trials: readonly Trial[]): Promise<unknown> {
  return Promise.all(trials.map((trial) => forgiving(trial.lane.subject, () => trial.ancestor())));
}

/** Until the compiler has seen every path that will be measured. */
export async function warmUp(trials: readonly Trial[], turnsPerSubject: number): Promise<void> {
  const sharing = (trial: Trial) => trials.filter(({ lane }) => lane.subject === trial.lane.subject).length;
  await growAncestors(trials);
  for (const trial of trials) await compare([trial], { turns: turnsPerSubject / sharing(trial), rounds: 1 });
}

/** A reply that comes event by event takes other paths than a burst. All lanes run at once, since each turn is slow. */
export async function warmUpPaced(trials: readonly Trial[], pace: (on: boolean) => Promise<unknown>): Promise<void> {
  await growAncestors(trials);
  const threads = [];
  for (const trial of trials) {
    const { subject } = trial.lane;
    for (const run of (await forgiving(subject, () => trial.prepare(4))) ?? [])
      threads.push(() => forgiving(subject, run));
  }
  await pace(true);
  await Promise.all(threads.map((run) => run()));
  await pace(false);
}
