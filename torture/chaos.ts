import { setTimeout as sleep } from "node:timers/promises";
import type { Simulator } from "../src/simulator/index.ts";
import type { Cluster, Node } from "./cluster.ts";
import { ACCOUNTS } from "./config.ts";
import { createRandom, type Random } from "./random.ts";

/** When a node is killed: most kills are aimed at the instant after it has promised something. */
export type Moment = "call" | "event" | "ending" | "acknowledgement" | "refresh" | "any";

const MOMENTS: readonly Moment[] = ["call", "call", "call", "event", "ending", "acknowledgement", "refresh", "any"];
const KILLS_PER_OUTAGE = 8;
const TURNS_PER_EXHAUSTION = 60;
/** The chance that an exhaustion takes all of a provider's accounts, so that its agents have to wait. */
const WHOLE_POOL_CHANCE = 0.5;

/** Faults are paced by finished turns, not by the clock, so that a slow machine sees as many as a fast one. */
export class Chaos {
  readonly counts = { turns: 0, kills: 0, outages: 0, exhaustions: 0 };
  readonly #cluster: Cluster;
  readonly #simulators: readonly Simulator[];
  readonly #random: Random;
  readonly #turnsPerKill: number;
  #awaited: Moment | undefined;
  #stopped = false;
  #outage: Promise<void> = Promise.resolve();

  constructor(seed: number, cluster: Cluster, simulators: readonly Simulator[], turnsPerKill: number) {
    this.#cluster = cluster;
    this.#simulators = simulators;
    this.#random = createRandom(seed, "chaos");
    this.#turnsPerKill = turnsPerKill;
  }

  countTurn(): void {
    const turns = ++this.counts.turns;
    if (this.#stopped) return;
    if (turns % TURNS_PER_EXHAUSTION === 0) void this.#exhaust();
    const due = turns / this.#turnsPerKill - this.counts.kills;
    if (due >= 0.5) this.#awaited ??= this.#random.pick(MOMENTS);
    // A moment as rare as a refresh may not come in time.
    if (due >= 1.5) this.#awaited = "call";
    const node = this.#awaited === "any" && this.#random.pick(this.#cluster.nodes());
    if (node) setTimeout(() => this.mayKill("any", node), this.#random.below(20));
  }

  /** Kills the node if this is the moment that the next kill waits for. One node is always left. */
  mayKill(moment: Moment, node: Node | undefined): void {
    if (moment !== this.#awaited || !node || node.killed || this.#cluster.nodes().length < 2) return;
    this.#awaited = undefined;
    this.#cluster.kill(node);
    if (++this.counts.kills % KILLS_PER_OUTAGE !== 2) return;
    const ms = 100 + this.#random.below(600);
    this.counts.outages += 1;
    this.#outage = this.#outage.then(() => this.#cluster.interruptStore(ms));
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    this.#awaited = undefined;
    await this.#outage;
  }

  async #exhaust(): Promise<void> {
    const simulator = this.#random.pick(this.#simulators);
    const isWholePool = this.#random.chance(WHOLE_POOL_CHANCE);
    // A spent balance benches its account for a minute. One account is spared that, or most pools would stay empty.
    const accounts = isWholePool ? ACCOUNTS : [this.#random.pick(ACCOUNTS.slice(0, -1))];
    this.counts.exhaustions += accounts.length;
    for (const account of accounts) (isWholePool ? simulator.throttle : simulator.exhaust)(account, 2);
    await sleep(2_000, undefined, { ref: false });
    for (const account of accounts) simulator.restore(account);
  }
}
