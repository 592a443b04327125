import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { openHome } from "../../config/home.ts";
import { projectRoot } from "../../config/project-root.ts";
import { ensureGateway } from "../gateway-process.ts";
import { notify } from "../output.ts";
import type { Agent, Connection } from "./agent.ts";
import { findOption, runAgent } from "./agent-process.ts";
import { connect } from "./connect.ts";
import { bypassProxy } from "./proxy.ts";

/** Launches the agent through the gateway, and resolves to its exit code. */
export async function run(agent: Agent, args: string[], model?: string): Promise<number> {
  // A model named in the agent's own arguments would win there, so the window and the mappings must follow it.
  const named = agent.ownProviderTypes.length > 0 ? findOption(args, ["--model", "-m"])?.value : undefined;
  const gateway = await ensureGateway(openHome());
  const connection = await connect(gateway, { ...agent, savedModel: () => named ?? agent.savedModel() }, model);
  const project = encodeURIComponent(projectRoot(process.cwd()));
  const saved = agent.savedModel();
  const scratch = mkdtempSync(join(tmpdir(), "throughline-run-"));
  try {
    const launch = agent.launch({ ...connection, project }, args, scratch);
    const env = { ...process.env, ...bypassProxy(gateway.url, process.env), ...launch.env };
    const code = await runAgent(agent, launch.args, env);
    warnOfSavedModel(agent, connection, saved);
    return code;
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** An agent saves what the user picks in its own settings, which it also reads when it runs without the gateway. */
function warnOfSavedModel(agent: Agent, { models }: Connection, before: string | undefined): void {
  try {
    const now = agent.savedModel();
    if (now === before || !models.some(({ id }) => id === now)) return;
    notify(`${agent.title} saved ${now} as its default. To run it without the gateway, pick one of its own models.`);
  } catch {
    // The settings no longer parse. That is for the agent to report, and must not replace its exit code.
  }
}
