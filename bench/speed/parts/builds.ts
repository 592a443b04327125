// This build beside other builds of Throughline, such as the last release, or this one without some optimization.
import { basename } from "node:path";
import { atMost, figure, mean, table } from "../figures.ts";
import { type Findings, progress, type Run } from "../run.ts";
import type { Subject } from "../subject.ts";
import { laneOf } from "../thread.ts";
import { nameOf } from "../workload.ts";
import { sampleLanes, warmUpLanes } from "./cost.ts";
import { peakOf } from "./memory.ts";

/** How much more than another build this one may cost. */
const TOLERANCE = 1.15;

/** One figure for each build, this one's first. */
type Row = readonly [name: string, figures: readonly number[]];

const checkoutsOf = (run: Run) => [undefined, ...run.against];

/** CPU per turn for each workload, as the mean over the routes. */
export async function builds(run: Run): Promise<Findings> {
  const subjects: Subject[] = [];
  for (const checkout of checkoutsOf(run)) subjects.push(await run.startGateway({ checkout }));
  const lanes = subjects.flatMap((subject) => run.routes.map((route) => laneOf(subject, route)));
  await warmUpLanes(lanes, run);
  const rows: Row[] = [];
  for (const workload of run.workloads) {
    const samples = await sampleLanes(lanes, workload, run);
    const costOf = (subject: Subject) =>
      mean(samples.filter(([{ lane }]) => lane.subject === subject).map(([, sample]) => sample.cpuMsPerTurn));
    rows.push([nameOf(workload), subjects.map(costOf)]);
  }
  for (const subject of subjects) await subject.stop();
  return findingsOf("CPU per turn (ms)", rows, run);
}

/** Peak memory with 32 threads of 4 MB at once, in a new process for each route and build. */
export async function peaks(run: Run): Promise<Findings> {
  const rows: Row[] = [];
  for (const route of run.routes) {
    progress(`peaks: ${route.name}`);
    const figures: number[] = [];
    for (const checkout of checkoutsOf(run))
      figures.push(await peakOf(await run.startGateway({ checkout }), route, Math.max(run.scale, 1)));
    rows.push([route.name, figures]);
  }
  return findingsOf("peak memory (MB)", rows, run);
}

function findingsOf(title: string, rows: readonly Row[], { against }: Run): Findings {
  const names = against.map((folder) => basename(folder));
  // The geometric mean, so that a long history counts no more than a short one.
  const ratioTo = (other: number) =>
    Math.exp(mean(rows.map(([, [own = Number.NaN, ...others]]) => Math.log(own / (others[other] as number)))));
  return {
    verdicts: names.map((name, other) => atMost(`${title}, over all`, TOLERANCE, `× ${name}`, [ratioTo(other)])),
    tables: [
      table(
        title,
        ["", "this build", ...names],
        rows.map(([name, figures]) => [name, ...figures.map(figure)]),
      ),
    ],
  };
}
