import { VERSION } from "../config/home.ts";
import { describeWait } from "../observe/moves.ts";
import type { ProviderStatus } from "../routing/status.ts";
import type { GatewayStatus, LiveThread } from "../server/api/status.ts";
import { readStanding } from "./agents/reach.ts";
import { findGateway } from "./gateway-client.ts";
import { formatTable, notify, print, printJson, tenantColumn } from "./output.ts";
import { readProviders, troublesOf } from "./provider-status.ts";
import { apiOf, type Remote, readRemote } from "./remote/record.ts";
import { describeRule, rulesHere } from "./rule-in-force.ts";

export async function showStatus({ json }: { json?: boolean }): Promise<void> {
  const remote = readRemote();
  if (remote) return showRemoteStatus(remote, json);
  const gateway = await findGateway();
  if (!gateway) {
    process.exitCode = 1;
    return json ? printJson({ running: false }) : print("The gateway is not running.");
  }
  const [{ gatewayBoundThreads: _, ...status }, providers, rules] = await Promise.all([
    gateway.get<GatewayStatus>("/api/status"),
    readProviders(gateway),
    // A gateway of an earlier release has no such route, and no rules.
    rulesHere(gateway).catch(() => []),
  ]);
  if (json) return printJson({ running: true, ...status, providers, rules });
  print(`Throughline ${status.version} at ${status.url} (process ${status.pid})\nStore: ${status.store}`);
  for (const rule of rules) print(describeRule(rule));
  print(`\n${formatProviders(providers)}\n\n${formatThreads(status.threads)}`);
  if (status.configProblem) notify(`The last good config is in force. ${status.configProblem}`);
  if (status.version !== VERSION) notify(`This command is version ${VERSION}. Restart the gateway to match it.`);
}

/** Its accounts and its spending are its owner's business. */
async function showRemoteStatus(remote: Remote, json?: boolean): Promise<void> {
  const { version, tenant, providers } = await readStanding(apiOf(remote));
  const { threads } = await apiOf(remote).get<{ threads: LiveThread[] }>("/api/me/threads");
  const rules = await rulesHere(apiOf(remote));
  if (json)
    return printJson({ running: true, connected: true, version, url: remote.url, tenant, providers, threads, rules });
  print(`Throughline ${version} at ${remote.url}, connected as the tenant ${tenant}`);
  for (const rule of rules) print(describeRule(rule));
  print(`Providers: ${providers.map(({ name }) => name).join(", ") || "none"}\n\n${formatThreads(threads)}`);
}

function formatProviders(providers: ProviderStatus[]): string {
  if (providers.length === 0) return "There are no providers. `throughline init` adds some.";
  const whenWell = ({ forwardsLogin }: ProviderStatus) => (forwardsLogin ? "forwards the agent's login" : "ready");
  return formatTable(providers, [
    { title: "provider", value: ({ name }) => name },
    { title: "type", value: ({ type }) => type },
    { title: "state", value: (provider) => troublesOf(provider).join("; ") || whenWell(provider), fit: "wrap" },
  ]);
}

function formatThreads(threads: LiveThread[]): string {
  if (threads.length === 0) return "No thread is live.";
  return formatTable(threads, [
    ...tenantColumn(threads),
    { title: "thread", value: ({ id }) => id, fit: "id" },
    { title: "asked for", value: ({ model }) => model },
    { title: "target", value: ({ target }) => target },
    { title: "account", value: ({ account }) => account, fit: "minor" },
    { title: "state", value: stateOf, fit: "wrap" },
    { title: "project", value: ({ project }) => project },
  ]);
}

function stateOf({ state, waiting, inTurn, updatedAt }: LiveThread): string {
  if (waiting) return describeWait(waiting, Date.now());
  if (inTurn) return state === "running" ? "running, in a turn" : "in a turn";
  return state === "running" ? state : `idle ${Math.max(0, Math.floor((Date.now() - updatedAt) / 60_000))} min`;
}
