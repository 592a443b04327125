import type { Command } from "commander";
import { VERSION } from "../../config/home.ts";
import type { ProviderStatus } from "../../routing/status.ts";
import type { GatewayStatus } from "../../server/api/status.ts";
import { formatTable, notify, print, printJson, tenantColumn } from "../output.ts";
import { readProviders, troublesOf } from "../provider-status.ts";

export function addStatusCommand(program: Command): void {
  program
    .command("status")
    .description("show the gateway, its providers, and the target that each live thread is on")
    .option("--json", "print JSON")
    .action(async ({ json }: { json?: boolean }) => {
      const gateway = await (await import("../gateway-client.ts")).findGateway();
      if (!gateway) {
        process.exitCode = 1;
        return json ? printJson({ running: false }) : print("The gateway is not running.");
      }
      const [{ gatewayBoundThreads: _, ...status }, providers] = await Promise.all([
        gateway.get<GatewayStatus>("/api/status"),
        readProviders(gateway),
      ]);
      if (json) return printJson({ running: true, ...status, providers });
      print(`Throughline ${status.version} at ${status.url} (process ${status.pid})\nStore: ${status.store}`);
      print(`\n${formatProviders(providers)}\n\n${formatThreads(status.threads)}`);
      if (status.configProblem) notify(`The last good config is in force. ${status.configProblem}`);
      if (status.version !== VERSION) notify(`This command is version ${VERSION}. Restart the gateway to match it.`);
    });
}

function formatProviders(providers: ProviderStatus[]): string {
  if (providers.length === 0) return "There are no providers. `throughline init` adds some.";
  const whenWell = ({ forwardsLogin }: ProviderStatus) => (forwardsLogin ? "forwards the agent's login" : "ready");
  return formatTable(providers, [
    { title: "provider", value: ({ name }) => name },
    { title: "type", value: ({ type }) => type },
    { title: "state", value: (provider) => troublesOf(provider).join("; ") || whenWell(provider) },
  ]);
}

function formatThreads(threads: GatewayStatus["threads"]): string {
  if (threads.length === 0) return "No thread is live.";
  const idleFor = (since: number) => `idle ${Math.max(0, Math.floor((Date.now() - since) / 60_000))} min`;
  return formatTable(threads, [
    ...tenantColumn(threads),
    { title: "thread", value: ({ id }) => id },
    { title: "asked for", value: ({ model }) => model },
    { title: "target", value: ({ target }) => target },
    { title: "account", value: ({ account }) => account },
    { title: "state", value: ({ inTurn, updatedAt }) => (inTurn ? "in a turn" : idleFor(updatedAt)) },
    { title: "project", value: ({ project }) => project },
  ]);
}
