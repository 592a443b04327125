import { setMaxListeners } from "node:events";
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { type Home, locateHome } from "../../config/home.ts";
import { rulesFor } from "../../config/projects.ts";
import type { Config } from "../../config/schema.ts";
import { loadConfig } from "../../config/source.ts";
import { findGateway } from "../gateway-client.ts";
import { print, printJson } from "../output.ts";
import { describeRule } from "../rule-in-force.ts";
import { checkAgents } from "./agents.ts";
import { type Finding, fault, messageOf, note, ok, type Verdict } from "./finding.ts";
import { checkGateway } from "./gateway.ts";
import { checkKeyCaps } from "./models.ts";
import { checkProviders } from "./providers.ts";
import { checkStore } from "./store.ts";

export interface DoctorOptions {
  json?: boolean;
  /** In seconds, for each check that waits for another party. They all run at once. */
  timeout: number;
}

/** Prints what it finds, and resolves to whether all is well. It works with the gateway up or down. */
export async function doctor({ json, timeout }: DoctorOptions): Promise<boolean> {
  const home = locateHome();
  const gateway = await findGateway(home);
  const { config, verdicts } = checkConfig(home);
  const signal = AbortSignal.timeout(Math.ceil(timeout * 1000));
  // Every key of every provider listens to it, which Node would take for a leak.
  setMaxListeners(0, signal);
  const about = (subject: string) => (verdict: Verdict) => ({ subject, ...verdict });
  // PostgreSQL may hold more providers, so they wait for it, but never for more than half of their time.
  const store = config && checkStore(home, config, signal);
  const shared = config?.store.url ? Promise.race([store, sleep(timeout * 500, undefined, { ref: false })]) : undefined;
  const waited = await Promise.all([
    checkGateway(gateway, signal).then(about("gateway")),
    store ? store.then(({ verdict }) => about("store")(verdict)) : [],
    store
      ? store.then(async ({ shared, keys }) => (await checkKeyCaps(shared ?? config, keys)).map(about("keys")))
      : [],
    config ? checkProviders((await shared)?.shared ?? config, gateway, signal) : [],
  ]);
  const rules = rulesFor((await shared)?.shared ?? config ?? { projects: [] }, process.cwd()).map(describeRule);
  const findings = [
    ...verdicts.map(about("config")),
    ...rules.map(ok).map(about("project")),
    ...waited.flat(),
    ...checkAgents(home, gateway?.url),
  ];
  const faults = findings.filter(({ state }) => state === "fault").length;
  if (json) printJson(findings);
  else print(`${format(findings)}\n\n${faults || "No"} ${faults === 1 ? "fault" : "faults"} found.`);
  return faults === 0;
}

function checkConfig(home: Home): { config?: Config; verdicts: Verdict[] } {
  try {
    const config = loadConfig(home);
    const summary = existsSync(home.configFile)
      ? ok(`${home.configFile} is valid.`)
      : note("There is no config file, so the providers come from the environment.", "`throughline init` writes one.");
    return { config, verdicts: [summary, ...config.warnings.map((warning) => note(warning))] };
  } catch (error) {
    const fix = "Correct that, and run the doctor again: the store and the providers were not checked.";
    return { verdicts: [fault(messageOf(error), fix)] };
  }
}

function format(findings: Finding[]): string {
  const width = Math.max(...findings.map(({ subject }) => subject.length));
  const lines = findings.map(({ subject, state, message, fix }) => {
    const head = `${(state === "fault" ? "FAULT" : state).padEnd(5)}  ${subject.padEnd(width)}  `;
    return head + (fix ? `${message}\n${fix}` : message).replaceAll("\n", `\n${" ".repeat(head.length)}`);
  });
  return lines.join("\n");
}
