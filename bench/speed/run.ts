import type { Route } from "./routes.ts";
import type { GatewaySetup, Subject, Upstream } from "./subject.ts";
import type { Workload } from "./workload.ts";

/** What every part of the benchmark is given. */
export interface Run {
  readonly upstream: Upstream;
  readonly routes: readonly Route[];
  readonly workloads: readonly Workload[];
  /** Multiplies every count of turns and of ledger entries. */
  readonly scale: number;
  /** Other checkouts of Throughline, built, to compare this one with. */
  readonly against: readonly string[];
  startGateway(setup?: GatewaySetup): Promise<Subject>;
  readonly startPeer: (() => Promise<Subject>) | undefined;
}

/** A row of the table of targets. */
export interface Verdict {
  readonly subject: string;
  readonly target: string;
  readonly measured: string;
  /** Undefined if there was nothing to compare with. */
  readonly met: boolean | undefined;
}

export interface Findings {
  readonly verdicts: readonly Verdict[];
  /** Markdown. */
  readonly tables: readonly string[];
  readonly chart?: string;
}

export function progress(message: string): void {
  console.error(`${String(Math.round(process.uptime())).padStart(4)} s  ${message}`);
}
