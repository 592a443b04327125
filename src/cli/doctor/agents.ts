import { existsSync } from "node:fs";
import type { Home } from "../../config/home.ts";
import type { ConfigurableAgent } from "../agents/agent.ts";
import { claude } from "../agents/claude.ts";
import { codex } from "../agents/codex.ts";
import { proxyAdvice } from "../agents/proxy.ts";
import { readSettings, textAt } from "../agents/settings.ts";
import { readUndoRecord, setupFolder } from "../agents/undo-record.ts";
import { type Finding, fault, messageOf, note, ok, type Verdict } from "./finding.ts";

/** Checks each agent's lasting set-up, from files alone. `gatewayUrl` is the running gateway's, if there is one. */
export function checkAgents(home: Home, gatewayUrl: string | undefined): Finding[] {
  return [codex, claude].map((agent) => {
    try {
      return { subject: agent.title, ...checkSetup(agent, home, gatewayUrl) };
    } catch (error) {
      return { subject: agent.title, ...fault(messageOf(error), "Correct that file.") };
    }
  });
}

function checkSetup(agent: ConfigurableAgent, home: Home, gatewayUrl?: string): Verdict {
  const { path, document } = readSettings(agent.settingsFile(), agent.format);
  const command = `throughline setup ${agent.command}`;
  const again = `Run \`${command}\` again.`;
  const address = textAt(document, agent.addressPath);
  const origin = address && URL.canParse(address) ? new URL(address).origin : undefined;

  const record = readUndoRecord(setupFolder(home, agent));
  if (record?.remote) return ok(`Set up in ${path}, for the gateway at ${record.remote}.`);
  if (!record && (!origin || origin !== gatewayUrl)) {
    return note(`Not set up. \`throughline run ${agent.command}\` needs no set-up.`);
  }
  if (!origin) return fault(`${path} no longer names the gateway.`, again);
  if (!gatewayUrl) {
    return fault(
      `It is set up for ${origin}, and the gateway is not running.`,
      `Run \`throughline serve\` or \`throughline service install\`, or else \`${command} --undo\`.`,
    );
  }
  if (origin !== gatewayUrl) return fault(`It is set up for ${origin}, but the gateway is at ${gatewayUrl}.`, again);
  const catalogue = textAt(document, ["model_catalog_json"]);
  if (catalogue && !existsSync(catalogue)) return fault(`Its model catalogue, ${catalogue}, is missing.`, again);
  const advice = proxyAdvice(origin, document);
  return advice ? fault("A proxy is in its way.", advice) : ok(`Set up in ${path}.`);
}
