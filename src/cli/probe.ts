import { writeFileSync } from "node:fs";
import type { ProbeEstimate, ProbeReport } from "../server/probe/probe.ts";
import { interview } from "./ask.ts";
import { formatTable, notify, print, printJson } from "./output.ts";
import { withGateway } from "./with-gateway.ts";

export interface ProbeOptions {
  agent: string;
  yes?: boolean;
  report?: string | true;
  tenant?: string;
  json?: boolean;
}

const REPORT_FILE = "throughline-probe.json";
/** Each of a probe's turns has a deadline of its own in the gateway. */
const LONGEST_MS = 60 * 60_000;

/** Resolves to whether an agent could work with the model. */
export function probe(model: string, { agent, yes, report: file, tenant, json }: ProbeOptions): Promise<boolean> {
  return withGateway(async (gateway) => {
    const estimate = await gateway.get<ProbeEstimate>("/api/probe", { model });
    if (estimate.terms) notify(estimate.terms);
    notify(describeEstimate(estimate));
    if (!yes && !(await interview((asking) => asking.confirm("Go on?")))) {
      notify("Nothing was sent.");
      return false;
    }
    const options = {
      body: { model: estimate.target, agent },
      query: { tenant },
      signal: AbortSignal.timeout(LONGEST_MS),
    };
    const report = await gateway.call<ProbeReport>("POST", "/api/probe", options);
    if (json) printJson(report);
    else printReport(report);
    if (file) saveReport(file === true ? REPORT_FILE : file, report, gateway.version);
    return report.works;
  });
}

const dollars = (cost: number) => (cost > 0 && cost < 0.01 ? "under $0.01" : `about $${cost.toFixed(2)}`);

function describeEstimate({ target, requests, inputTokens, outputTokens, cost }: ProbeEstimate): string {
  const tokens = (inputTokens + outputTokens).toLocaleString("en");
  const price = cost === null ? "No price per token is known for it." : `That is likely to cost ${dollars(cost)}.`;
  return `This sends ${target} about ${requests} requests, of some ${tokens} tokens in all. ${price}`;
}

function printReport({ target, agent, works, checks, learnt, cost, durationMs }: ProbeReport): void {
  print(
    formatTable(checks, [
      { title: "check", value: ({ name }) => name },
      { title: "result", value: ({ outcome, required }) => (outcome === "failed" && required ? "FAILED" : outcome) },
      {
        title: "time",
        value: (check) => (check.attempts.length > 0 ? `${(check.durationMs / 1000).toFixed(1)} s` : null),
        align: "right",
      },
      { title: "detail", value: ({ detail }) => detail },
    ]),
  );
  // A narrow terminal cuts the table's cells short, and the cause must be read whole.
  const fatal = checks.find(({ required, outcome }) => required && outcome === "failed");
  for (const lesson of learnt) print(`Learnt: ${lesson}.`);
  print(works ? `${target} works with ${agent}.` : `${target} does not work with ${agent}. ${fatal?.detail ?? ""}`);
  print(`The probe took ${Math.round(durationMs / 1000)} s${cost === null ? "" : ` and cost ${dollars(cost)}`}.`);
}

function saveReport(file: string, report: ProbeReport, version: string): void {
  const system = { throughline: version, node: process.version, platform: process.platform };
  try {
    writeFileSync(file, `${JSON.stringify({ ...system, ...report }, null, 2)}\n`);
  } catch (cause) {
    throw new Error(`The report could not be written: ${(cause as Error).message}`, { cause });
  }
  notify(`Wrote ${file}.`);
}
