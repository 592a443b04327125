import { existsSync } from "node:fs";
import type { Home } from "../../config/home.ts";
import type { ConfigurableAgent } from "./agent.ts";
import { claude } from "./claude.ts";
import { codex } from "./codex.ts";
import { hostOf, isProxied } from "./proxy.ts";
import { type Document, isDocument, readSettings, textAt } from "./settings.ts";
import { readUndoRecord, setupFolder } from "./undo-record.ts";

export interface SetupFinding {
  agent: string;
  /** `absent` is no fault: `throughline run` needs no set-up. */
  state: "ok" | "absent" | "fault";
  message: string;
  fix?: string;
}

/** Checks each agent's lasting set-up, from files alone. `gatewayUrl` is the running gateway's, if there is one. */
export function checkSetups(home: Home, gatewayUrl: string | undefined): SetupFinding[] {
  return [codex, claude].map((agent) => {
    try {
      return { agent: agent.title, ...checkSetup(agent, home, gatewayUrl) };
    } catch (error) {
      const message = error instanceof Error ? error.message : String(error);
      return { agent: agent.title, state: "fault", message, fix: "Correct that file." };
    }
  });
}

/** Undefined unless the agent would send the gateway's requests to a proxy. */
export function proxyAdvice(url: string, settings: Document): string | undefined {
  const proxied = isProxied(url, { ...process.env, ...(isDocument(settings.env) && settings.env) });
  return proxied ? `Add ${hostOf(url)} to NO_PROXY, or requests for the gateway will go to your proxy.` : undefined;
}

function checkSetup(agent: ConfigurableAgent, home: Home, gatewayUrl?: string): Omit<SetupFinding, "agent"> {
  const { path, document } = readSettings(agent.settingsFile(), agent.format);
  const command = `throughline setup ${agent.command}`;
  const fault = (message: string, fix = `Run \`${command}\` again.`) => ({ state: "fault" as const, message, fix });
  const address = textAt(document, agent.addressPath);
  const origin = address && URL.canParse(address) ? new URL(address).origin : undefined;

  if (!readUndoRecord(setupFolder(home, agent)) && (!origin || origin !== gatewayUrl)) {
    return {
      state: "absent",
      message: "Not set up.",
      fix: `Use \`throughline run ${agent.command}\`, or \`${command}\`.`,
    };
  }
  if (!origin) return fault(`${path} no longer names the gateway.`);
  if (!gatewayUrl) {
    return fault(
      `It is set up for ${origin}, and the gateway is not running.`,
      `Run \`throughline service install\`, or \`${command} --undo\`.`,
    );
  }
  if (origin !== gatewayUrl) return fault(`It is set up for ${origin}, but the gateway is at ${gatewayUrl}.`);
  const catalogue = textAt(document, ["model_catalog_json"]);
  if (catalogue && !existsSync(catalogue)) return fault(`Its model catalogue, ${catalogue}, is missing.`);
  const advice = proxyAdvice(origin, document);
  return advice ? fault("A proxy is in its way.", advice) : { state: "ok", message: `Set up in ${path}.` };
}
