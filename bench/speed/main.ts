// `npm run bench`: what a turn costs, beside two floors and a peer. docs/performance.md gives the method.
import { existsSync, writeFileSync } from "node:fs";
import { availableParallelism, cpus, loadavg } from "node:os";
import { resolve } from "node:path";
import { Command, InvalidArgumentError } from "commander";
import { table } from "./figures.ts";
import { startOpencodex } from "./opencodex.ts";
import { builds, peaks } from "./parts/builds.ts";
import { cost } from "./parts/cost.ts";
import { features } from "./parts/features.ts";
import { memory } from "./parts/memory.ts";
import { overhead } from "./parts/overhead.ts";
import { soak } from "./parts/soak.ts";
import { start } from "./parts/start.ts";
import { ROUTES } from "./routes.ts";
import { type Findings, progress, type Run } from "./run.ts";
import { freePort, type Subject, startThroughline, startUpstream } from "./subject.ts";
import { nameOf, WORKLOADS } from "./workload.ts";

const PARTS = [cost, start, memory, overhead, features, soak];
const COMPARISONS = [builds, peaks];
const LEGEND =
  "CPU is in milliseconds per turn. A wait is the time added before the first text delta, in milliseconds: " +
  "p50 / p99. † marks a peer that did not return every reasoning value to the provider.";

/** Parses a list of names, in which `*` stands for anything. */
function among<Choice>(choices: readonly Choice[], name: (choice: Choice) => string) {
  return (list: string): Choice[] => {
    const matches = list.split(",").flatMap((wanted) => {
      const pattern = new RegExp(`^${wanted.replace(/[^\w*]/g, "\\$&").replaceAll("*", ".*")}$`, "i");
      const found = choices.filter((choice) => pattern.test(name(choice)));
      if (found.length === 0) throw new InvalidArgumentError(`Choose from ${choices.map(name).join(", ")}.`);
      return found;
    });
    return choices.filter((choice) => matches.includes(choice));
  };
}

function positive(text: string): number {
  if (Number(text) > 0) return Number(text);
  throw new InvalidArgumentError("It must be a number above 0.");
}

/** npm runs a script in the project's root, and a path is meant from where it was typed. */
const path = (text: string) => resolve(process.env.INIT_CWD ?? "", text);

function checkouts(text: string, earlier: readonly string[] = []): string[] {
  if (existsSync(resolve(path(text), "dist/cli/main.js"))) return [...earlier, path(text)];
  throw new InvalidArgumentError("Run `npm run build` in that checkout first.");
}

const program = new Command("npm run bench --")
  .option(
    "--parts <names>",
    `of ${PARTS.map(({ name }) => name).join(", ")}; with --against, also builds and peaks`,
    among([...PARTS, ...COMPARISONS], ({ name }) => name),
  )
  .option(
    "--routes <names>",
    "such as responses-gemini or 'messages-*'",
    among(ROUTES, ({ name }) => name),
  )
  .option("--workloads <names>", "such as growing-400KB or 'cold-*'", among(WORKLOADS, nameOf))
  .option("--scale <factor>", "multiplies the number of turns", positive, 1)
  .option("--against <folder>", "compare with another built checkout of Throughline; may be repeated", checkouts)
  .option("--opencodex <folder>", "start and measure the opencodex that is installed there", path)
  .option("--peer <url>", "measure a gateway that is running already", (url) => url.replace(/\/(v1\/?)?$/, ""))
  .option("--peer-name <name>", "what to call it", "peer")
  .option("--peer-pid <pid>", "its process", positive)
  .option("--upstream-port <port>", "where its providers point", positive)
  .option("--chart <file>", "draw CPU against history size, as SVG", path)
  .option("--profile <folder>", "write Throughline's CPU profiles there", path)
  .parse();
const options = program.opts();
if (options.peer && !(options.peerPid && options.upstreamPort))
  program.error("--peer needs --peer-pid and --upstream-port.");
if (!options.against && COMPARISONS.some((part) => options.parts?.includes(part)))
  program.error("The parts builds and peaks need --against.");
if (options.peer && options.opencodex) program.error("Give --peer or --opencodex, not both.");

function peerOf(upstream: Subject): Run["startPeer"] {
  if (options.opencodex) return () => startOpencodex(options.opencodex, upstream);
  const running = {
    name: options.peerName,
    url: options.peer,
    pid: options.peerPid,
    isPeer: true,
    stop: async () => {},
  };
  return options.peer && (async () => running);
}

async function measure(): Promise<Findings[]> {
  const upstream = await startUpstream(options.upstreamPort ?? (await freePort()));
  const nodeOptions = options.profile ? ["--cpu-prof", "--cpu-prof-dir", options.profile] : [];
  const run: Run = {
    upstream,
    routes: options.routes ?? ROUTES,
    workloads: options.workloads ?? WORKLOADS,
    scale: options.scale,
    against: options.against ?? [],
    startGateway: (setup) => startThroughline(upstream, { ...setup, nodeOptions }),
    startPeer: peerOf(upstream),
  };
  const findings: Findings[] = [];
  for (const part of options.parts ?? (options.against ? COMPARISONS : PARTS)) {
    const found: Findings = await part(run);
    if (options.chart && found.chart) writeFileSync(options.chart, found.chart);
    console.log(`${found.tables.join("\n\n")}\n`);
    findings.push(found);
  }
  return findings;
}

// An exit, unlike a signal, ends the servers and removes their homes.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));
try {
  const machine = `${availableParallelism()} cores of ${cpus()[0]?.model}, ${process.platform}, Node ${process.version}`;
  console.log(`${machine}; load ${loadavg()[0]?.toFixed(1)} at the start.\n\n${LEGEND}\n`);
  const rows = (await measure())
    .flatMap(({ verdicts }) => verdicts)
    .map(({ subject, target, measured, met }) => [
      subject,
      target,
      measured,
      met ? "met" : met === false ? "**missed**" : "",
    ]);
  console.log(table("targets", ["what", "target", "measured", ""], rows));
  progress("done");
  process.exit(0);
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exit(1);
}
