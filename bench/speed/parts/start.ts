import { setTimeout as sleep } from "node:timers/promises";
import { atMost, figure, median, table } from "../figures.ts";
import { type Findings, progress, type Run } from "../run.ts";
import type { Subject } from "../subject.ts";
import { laneOf, Thread } from "../thread.ts";
import { usageOf } from "../usage.ts";

const STARTS = 5;
const SETTLE_MS = 3_000;
/** V8 gives memory back once it has seen nothing happen for about ten seconds. */
const IDLE_MS = 20_000;

/** Time to start, and memory when idle: before any request, and after a turn on every route has loaded all code. */
export async function start(run: Run): Promise<Findings> {
  progress("start");
  const own = await measure(run, () => run.startGateway());
  const peer = run.startPeer && (await measure(run, run.startPeer));
  const rows = [own, peer].flatMap((row) =>
    row ? [[row.name, ...[row.startMs, row.idle, row.busy, row.used].map(figure)]] : [],
  );
  return {
    verdicts: [
      atMost("memory when idle", 100, " MB", [own.idle]),
      atMost("memory when idle, 20 s after a turn on each route", 100, " MB", [own.used]),
      atMost("time to start", 1 / 3, `× ${peer?.name ?? "peer"}`, [own.startMs / (peer?.startMs ?? Number.NaN)]),
    ],
    tables: [table("start", ["", "to start (ms)", "idle (MB)", "3 s after turns (MB)", "20 s after turns (MB)"], rows)],
  };
}

async function measure({ routes }: Run, begin: () => Promise<Subject>) {
  let subject = await begin();
  const times = [subject.startMs ?? Number.NaN];
  while (times.length < STARTS) {
    await subject.stop();
    subject = await begin();
    times.push(subject.startMs ?? Number.NaN);
  }
  await sleep(SETTLE_MS);
  const idle = usageOf(subject.pid).residentMb;
  for (const route of routes) await Thread.begin(laneOf(subject, route), 0).turn();
  await sleep(SETTLE_MS);
  const busy = usageOf(subject.pid).residentMb;
  await sleep(IDLE_MS - SETTLE_MS);
  const used = usageOf(subject.pid).residentMb;
  await subject.stop();
  return { name: subject.name, startMs: median(times), idle, busy, used };
}
