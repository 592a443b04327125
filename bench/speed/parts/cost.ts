import { drawChart } from "../chart.ts";
import { compare, type Effort, warmUp, warmUpPaced } from "../compare.ts";
import { atMost, figure, mean, median, percentile, table } from "../figures.ts";
import { plainRoute, type Route } from "../routes.ts";
import { type Findings, progress, type Run, type Verdict } from "../run.ts";
import { type Subject, startFloor } from "../subject.ts";
import { type Lane, laneOf } from "../thread.ts";
import { nameOf, type Sample, SIZES, Trial, type Workload } from "../workload.ts";

const PACE_MS = 2;
const WARM_UP_TURNS = { "4KB": 2_000, "400KB": 480, cold: 600 } as const;

/** Most goes to the workloads that have a target: a full collection costs as much as 100 turns, and falls on one route. */
const EFFORT: Readonly<Record<string, Effort>> = {
  "growing-4KB": { turns: 50, rounds: 4, peerRounds: 2 },
  "growing-400KB": { turns: 24, rounds: 48, peerRounds: 8 },
  "growing-4MB": { turns: 40, rounds: 10 },
  "cold-4KB": { turns: 50, rounds: 4, peerRounds: 2 },
  "cold-400KB": { turns: 24, rounds: 16, peerRounds: 2 },
  "cold-4MB": { turns: 4, rounds: 3 },
  "growing-400KB-paced": { turns: 64, rounds: 4 },
  "cold-400KB-paced": { turns: 16, rounds: 4 },
};

/** One route's samples of one workload. */
type Row = { readonly route: Route; readonly lossy: boolean } & Record<"direct" | "pipe" | "parse" | "own", Sample> & {
    readonly peer: Sample | undefined;
  };

/** CPU per turn and time to the first delta, for every workload. One process of each subject serves all routes. */
export async function cost(run: Run): Promise<Findings> {
  const { upstream, routes } = run;
  const [pipe, parse] = [await startFloor("pipe", upstream), await startFloor("parse", upstream)];
  const own = await run.startGateway();
  const peer = await run.startPeer?.();
  const plain = [...new Set(routes.map(({ client }) => plainRoute(client)))];
  const lanes = [
    ...[upstream, pipe, parse].flatMap((subject) => plain.map((route) => laneOf(subject, route))),
    ...[own, peer].flatMap((subject) => (subject ? routes.map((route) => laneOf(subject, route)) : [])),
  ];
  await warmUpLanes(lanes, run);

  const results = new Map<string, Row[]>();
  for (const workload of run.workloads) {
    for (const lane of lanes) lane.lossyTurns = 0;
    const samples = await sampleLanes(lanes, workload, run);
    const find = (subject: Subject | undefined, route: Route) =>
      samples.find(([{ lane }]) => lane.subject === subject && lane.route === route)?.[1];
    const floor = (subject: Subject, route: Route) => find(subject, plainRoute(route.client)) as Sample;
    const isLossy = (route: Route) => lanes.some((lane: Lane) => lane.route === route && lane.lossyTurns > 0);
    const rows = routes.map((route) => ({
      ...{ route, lossy: isLossy(route), own: find(own, route) as Sample, peer: find(peer, route) },
      ...{ direct: floor(upstream, route), pipe: floor(pipe, route), parse: floor(parse, route) },
    }));
    results.set(nameOf(workload), rows);
  }
  for (const subject of [pipe, parse, own, peer]) await subject?.stop();

  const peerName = peer?.name ?? "peer";
  return {
    verdicts: verdictsOn(results, peerName),
    tables: [...results].map(([name, rows]) => tableOf(name, rows, peerName)),
    chart: chartOf(results, peerName),
  };
}

export async function warmUpLanes(lanes: readonly Lane[], { scale }: Run): Promise<void> {
  progress("warming up");
  const trialsOf = (workload: Workload) => lanes.map((lane) => new Trial(lane, workload));
  for (const size of ["4KB", "400KB"] as const)
    await warmUp(trialsOf({ kind: "growing", size, paced: false }), WARM_UP_TURNS[size] * scale);
  await warmUp(trialsOf({ kind: "cold", size: "400KB", paced: false }), WARM_UP_TURNS.cold * scale);
}

/** One workload on every lane, with the lanes taking turns. */
export async function sampleLanes(lanes: readonly Lane[], workload: Workload, { upstream, scale }: Run) {
  progress(nameOf(workload));
  const effort = EFFORT[nameOf(workload)] as Effort;
  const pace = workload.paced ? (on: boolean) => upstream.pace(on ? PACE_MS : 0) : undefined;
  const trials = lanes.map((lane) => new Trial(lane, workload));
  if (pace) await warmUpPaced(trials, pace);
  // A short run takes fewer rounds before it takes shorter ones, which the ticks of the clock would blur.
  const rounds = Math.ceil(effort.rounds * Math.min(scale, 1));
  const turns = (effort.turns * effort.rounds * scale) / rounds;
  return [...(await compare(trials, { ...effort, rounds, turns }, pace))];
}

const cpu = (sample: Sample | undefined) => sample?.cpuMsPerTurn ?? Number.NaN;

function added({ direct }: Row, sample: Sample | undefined, share = 0.5): number {
  return percentile(sample?.firstDeltaMs ?? [], share) - median(direct.firstDeltaMs);
}

/** Against a peer, all the routes on which it answered rightly count together. Against the floors, each counts alone. */
function verdictsOn(results: ReadonlyMap<string, Row[]>, peer: string): Verdict[] {
  const served = (workload: string) => results.get(workload)?.filter((row) => cpu(row.peer) > 0) ?? [];
  function toPeer(subject: string, limit: number, rows: readonly Row[], ms: (side: "own" | "peer") => number): Verdict {
    const verdict = atMost(subject, limit, `× ${peer}`, [ms("own") / ms("peer")]);
    const detail = ` (${figure(ms("own"))} against ${figure(ms("peer"))} ms, ${rows.length} routes)`;
    return rows.length === 0 ? verdict : { ...verdict, measured: verdict.measured + detail };
  }
  const cpuToPeer = (subject: string, limit: number, rows: readonly Row[]) =>
    toPeer(subject, limit, rows, (side) => mean(rows.map((row) => cpu(row[side]))));
  function waitToPeer(name: string, share: number): Verdict {
    const rows = served("growing-400KB");
    const waits = (row: Row, sample: Sample | undefined) => {
      const direct = median(row.direct.firstDeltaMs);
      return sample?.firstDeltaMs.map((ms) => ms - direct) ?? [];
    };
    const wait = (side: "own" | "peer") =>
      percentile(
        rows.flatMap((row) => waits(row, row[side])),
        share,
      );
    return toPeer(`added time to first delta, 400 KB, ${name}`, 1, rows, wait);
  }
  const toFloor = (subject: string, limit: number, workload: string, floor: "pipe" | "parse") =>
    atMost(subject, limit, `× ${floor}`, results.get(workload)?.map((row) => cpu(row.own) / cpu(row[floor])) ?? []);
  return [
    cpuToPeer("CPU, growing 400 KB", 0.5, served("growing-400KB")),
    cpuToPeer("CPU, growing 4 MB", 0.5, served("growing-4MB")),
    cpuToPeer("CPU, cold 400 KB", 1, served("cold-400KB")),
    waitToPeer("p50", 0.5),
    waitToPeer("p99", 0.99),
    toFloor("CPU, growing 400 KB", 1, "growing-400KB", "parse"),
    toFloor("CPU, growing 400 KB, paced", 1, "growing-400KB-paced", "parse"),
    toFloor("CPU, growing 4 MB", 3, "growing-4MB", "pipe"),
    toFloor("CPU, cold 400 KB", 1.5, "cold-400KB", "parse"),
    toFloor("CPU, cold 400 KB, paced", 1.5, "cold-400KB-paced", "parse"),
  ];
}

function tableOf(workload: string, rows: readonly Row[], peer: string): string {
  const delays = (row: Row, sample: Sample | undefined) =>
    `${figure(added(row, sample))} / ${figure(added(row, sample, 0.99))}`;
  const cpus = ["pipe", "parse", "Throughline", peer].map((name) => `CPU: ${name}`);
  // Paced threads run side by side, so their waits would measure the queue.
  const timed = workload.endsWith("paced") ? 0 : 3;
  const waits = ["parse", "Throughline", peer].slice(0, timed).map((name) => `wait: ${name}`);
  return table(
    workload,
    ["route", ...cpus, ...waits],
    rows.map((row) => [
      row.route.name,
      ...[row.pipe, row.parse, row.own].map((sample) => figure(cpu(sample))),
      figure(cpu(row.peer)) + (row.lossy ? " †" : ""),
      ...[row.parse, row.own, row.peer].slice(0, timed).map((sample) => delays(row, sample)),
    ]),
  );
}

function chartOf(results: ReadonlyMap<string, Row[]>, peer: string): string {
  const names = { peer, parse: "parse", own: "Throughline", pipe: "pipe" } as const;
  const panels = ["growing", "cold"].map((kind) => ({
    title: `${kind} thread`,
    series: (["peer", "parse", "own", "pipe"] as const).map((subject) => ({
      name: names[subject],
      points: Object.entries(SIZES).map(([size, bytes]) => ({
        ...{ label: size.replace(/\d+/, "$& "), x: bytes },
        values: (results.get(`${kind}-${size}`) ?? []).map((row) => cpu(row[subject])).filter((value) => value > 0),
      })),
    })),
  }));
  return drawChart("CPU per turn (ms) against the size of the history: median and range over the routes", panels);
}
