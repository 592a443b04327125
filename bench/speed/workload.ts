import { type Lane, Thread } from "./thread.ts";
import { usageOf } from "./usage.ts";

export const SIZES = { "4KB": 4 * 1024, "400KB": 400 * 1024, "4MB": 4 * 1024 * 1024 } as const;

export interface Workload {
  readonly kind: "growing" | "cold";
  readonly size: keyof typeof SIZES;
  readonly paced: boolean;
}

export const WORKLOADS: readonly Workload[] = (["growing", "cold"] as const).flatMap((kind) => [
  ...(["4KB", "400KB", "4MB"] as const).map((size) => ({ kind, size, paced: false })),
  { kind, size: "400KB", paced: true } as const,
]);

export const nameOf = ({ kind, size, paced }: Workload): string => `${kind}-${size}${paced ? "-paced" : ""}`;

/** A growing thread starts at `from` times its size, and takes as many turns as centre it on that size. */
const GROWTH = {
  "4KB": { from: 0, turns: 2 },
  "400KB": { from: 0.8, turns: 24 },
  "4MB": { from: 0.97, turns: 40 },
} as const;

const PACED_TURNS = 4;

export interface Sample {
  readonly cpuMsPerTurn: number;
  readonly firstDeltaMs: readonly number[];
}

/** One workload on one lane, to be sampled any number of times. */
export class Trial {
  readonly lane: Lane;
  /** Runs before each measured turn of a growing thread, and counts towards its cost. */
  beforeTurn?: (thread: Thread, turn: number) => Promise<void>;
  readonly #workload: Workload;
  #ancestor: Promise<Thread> | undefined;

  constructor(lane: Lane, workload: Workload) {
    this.lane = lane;
    this.#workload = workload;
  }

  /** The history that a growing thread starts from. A cold one has none. */
  ancestor(): Promise<Thread> {
    const { kind, size } = this.#workload;
    const bytes = kind === "cold" ? 0 : SIZES[size] * GROWTH[size].from;
    this.#ancestor ??= Thread.begin(this.lane, SIZES[size]).growTo(bytes);
    return this.#ancestor;
  }

  /** Does what is not to be measured, and returns about `turns` turns: those of each thread are one function. */
  async prepare(turns: number): Promise<(() => Promise<number[]>)[]> {
    const { kind, size } = this.#workload;
    const bytes = SIZES[size];
    if (kind === "cold") {
      return Array.from({ length: turns }, () => async () => [
        await Thread.begin(this.lane, bytes).inventTo(bytes).turn(),
      ]);
    }
    const each = Math.min(turns, this.#workload.paced ? PACED_TURNS : GROWTH[size].turns);
    const threads: Thread[] = [];
    while (threads.length * each < turns) {
      const thread = (await this.ancestor()).fork();
      // A gateway may keep a long history only once it has come twice.
      for (let turn = size === "4KB" ? 1 : 2; turn > 0; turn--) await thread.turn();
      threads.push(thread);
    }
    return threads.map((thread) => () => this.#grow(thread, each));
  }

  /** A burst's turns run one at a time, so that none shares a commit with another. Paced threads run side by side. */
  async measure(threads: readonly (() => Promise<number[]>)[]): Promise<Sample> {
    const { pid } = this.lane.subject;
    const before = usageOf(pid).cpuMs;
    const firstDeltaMs: number[] = [];
    if (this.#workload.paced) firstDeltaMs.push(...(await Promise.all(threads.map((run) => run()))).flat());
    else for (const run of threads) firstDeltaMs.push(...(await run()));
    return { cpuMsPerTurn: (usageOf(pid).cpuMs - before) / firstDeltaMs.length, firstDeltaMs };
  }

  async #grow(thread: Thread, turns: number): Promise<number[]> {
    const firstDeltaMs: number[] = [];
    for (let turn = 0; turn < turns; turn++) {
      await this.beforeTurn?.(thread, turn);
      firstDeltaMs.push(await thread.turn());
    }
    return firstDeltaMs;
  }
}
