import { atMost, figure, table } from "../figures.ts";
import type { Route } from "../routes.ts";
import { type Findings, progress, type Run } from "../run.ts";
import { forgiving, type Subject } from "../subject.ts";
import { laneOf, Thread } from "../thread.ts";
import { usageOf } from "../usage.ts";
import { SIZES } from "../workload.ts";

const THREADS = 32;
const TURNS = 4;
const SAMPLE_MS = 250;

/** Peak memory with 32 threads of 4 MB at once, in a new process for each route. A peer runs on the first route only. */
export async function memory(run: Run): Promise<Findings> {
  const peaks: number[] = [];
  const rows: string[][] = [];
  for (const route of run.routes) {
    progress(`memory: ${route.name}`);
    const own = await peakOf(await run.startGateway(), route, run.scale);
    const other = rows.length === 0 ? await run.startPeer?.() : undefined;
    const peer = other && (await forgiving(other, () => peakOf(other, route, run.scale)));
    peaks.push(own);
    rows.push([route.name, figure(own), figure(peer)]);
  }
  return {
    verdicts: [atMost("memory, 32 threads of 4 MB at once", 500, " MB", peaks)],
    tables: [table("memory", ["route", "peak (MB): Throughline", "peak (MB): peer"], rows)],
  };
}

export async function peakOf(subject: Subject, route: Route, scale: number): Promise<number> {
  const ancestor = await Thread.begin(laneOf(subject, route), SIZES["4MB"]).growTo(SIZES["4MB"]);
  let peak = 0;
  const sample = () => {
    const { peakMb, residentMb } = usageOf(subject.pid);
    peak = Math.max(peak, peakMb ?? residentMb);
  };
  const sampler = setInterval(sample, SAMPLE_MS).unref();
  const threads = Array.from({ length: THREADS }, () => ancestor.fork());
  for (let turn = 0; turn < TURNS * scale; turn++) await Promise.all(threads.map((thread) => thread.turn()));
  clearInterval(sampler);
  sample();
  await subject.stop();
  return peak;
}
