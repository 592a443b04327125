import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { openHome } from "../../config/home.ts";
import { projectRoot } from "../../config/project-root.ts";
import { mintToken } from "../../conversation/tokens.ts";
import { watchGateway } from "../gateway-watch.ts";
import { notify } from "../output.ts";
import { readRemote } from "../remote/record.ts";
import { describeRule, rulesHere } from "../rule-in-force.ts";
import type { Agent, Connection } from "./agent.ts";
import { findOption, isInstalled, notInstalled, runAgent } from "./agent-process.ts";
import { connect } from "./connect.ts";
import { closeLaunch, warnOfSavedModel } from "./parting.ts";
import { bypassProxy } from "./proxy.ts";
import { reachGateway } from "./reach.ts";

export interface RunOptions {
  model?: string;
  /** In milliseconds. Absent: the gateway's `limits.waitMs`. */
  wait?: number;
  /** A thread whose work the agent takes over, or `last`. */
  from?: string;
}

/** Launches the agent through the gateway, looks after both until it exits, and resolves to its exit code. */
export async function run(agent: Agent, args: string[], { model, wait, from }: RunOptions): Promise<number> {
  if (!isInstalled(agent)) throw new Error(notInstalled(agent));
  const home = openHome();
  // Codex and opencode can be told to work in another folder.
  const folder = resolve(findOption(args, ["--cd", "-C", "--dir"])?.value ?? ".");
  const remote = readRemote(home);
  if (remote) {
    // Any argument may name one, as those of `--add-dir` and opencode's project do.
    const paths = args.map((arg) => resolve(arg.replace(/^--[\w-]+=/, ""))).filter((path) => existsSync(path));
    (await import("../remote/rules.ts")).refuseRuledFolders(home, remote, [process.cwd(), ...paths]);
  }
  const reached = await reachGateway(home);
  for (const rule of await rulesHere(reached.api)) notify(describeRule(rule));
  // A model named in the agent's own arguments would win there, so the window and the mappings must follow it.
  const named = agent.ownProviderTypes.length > 0 ? findOption(args, ["--model", "-m"])?.value : undefined;
  const source = from === undefined ? undefined : await (await import("./hand-off.ts")).threadToTakeOver(reached, from);
  const connection: Connection = {
    ...(await connect(reached, { ...agent, savedModel: () => named ?? agent.savedModel() }, model)),
    launch: { folder, id: mintToken(), waitMs: wait, from: source },
    waits: (wait ?? reached.standing.waitMs) > 0,
    project: encodeURIComponent(projectRoot(folder)),
  };
  const saved = agent.savedModel();
  const scratch = mkdtempSync(join(tmpdir(), "throughline-run-"));
  const exited = new AbortController();
  const watching = reached.own ? watchGateway(home, reached.own.url, exited.signal) : [];
  try {
    const launch = await agent.launch(connection, args, scratch);
    const env = { ...process.env, ...bypassProxy(connection.url, process.env), ...launch.env };
    const code = await runAgent(agent, launch.args, env);
    exited.abort();
    for (const news of await watching) notify(news);
    warnOfSavedModel(agent, connection, saved);
    await closeLaunch(agent, reached, connection);
    return code;
  } finally {
    exited.abort();
    rmSync(scratch, { recursive: true, force: true });
  }
}
