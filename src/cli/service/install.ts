import { spawnSync } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import { homedir, userInfo } from "node:os";
import type { Home } from "../../config/home.ts";
import { replaceFile } from "../../config/write-file.ts";
import { findGateway } from "../gateway-client.ts";
import { CLI_SCRIPT, stopGateway } from "../gateway-process.ts";
import { notify, oneLine, print } from "../output.ts";
import { SERVICES, type ServiceDefinition } from "./definitions.ts";
import { environmentWarnings } from "./environment.ts";

export function isServiceInstalled(home: Home): boolean {
  return process.platform in SERVICES && existsSync(defineService(home).file);
}

/** Starts the gateway at every login. One that is running now is left alone, with the agents that use it. */
export async function installService(home: Home): Promise<void> {
  const { file, content, install, uninstall } = defineService(home);
  const isRunning = (await findGateway(home)) !== undefined;
  const wasInstalled = existsSync(file);
  // launchd refuses to load an agent twice. It is no fault if there is nothing to unload.
  if (wasInstalled && !isRunning) runAll(uninstall);
  replaceFile(file, content);
  const failure = runAll(isRunning ? install.slice(0, -1) : install);
  if (failure) {
    if (!wasInstalled) rmSync(file);
    throw new Error(`The service was not installed. ${failure}`);
  }
  print(`The gateway ${isRunning ? "will start" : "is starting, and will start"} at every login. Wrote: ${file}`);

  for (const warning of environmentWarnings(home, process.env)) notify(warning);
}

export async function uninstallService(home: Home): Promise<void> {
  const { file, uninstall } = defineService(home);
  if (!existsSync(file)) return print("The service is not installed.");
  const gateway = await findGateway(home);
  if (gateway) await stopGateway(gateway, home);
  const failure = runAll(uninstall);
  if (failure) notify(failure);
  rmSync(file);
  print(`The gateway is stopped, and no longer starts at login. Removed: ${file}`);
}

function defineService(home: Home): ServiceDefinition {
  const define = SERVICES[process.platform];
  if (!define) throw new Error(`There is no service for ${process.platform}. Have \`throughline serve\` run at login.`);
  const { username, uid } = userInfo();
  const domain = process.env.USERDOMAIN;
  // The agents' settings name the port, so the service must come up on the same one.
  const port = process.env.THROUGHLINE_PORT;
  return define({
    node: process.execPath,
    script: CLI_SCRIPT,
    home: home.dir,
    env: { THROUGHLINE_HOME: home.dir, ...(port && { THROUGHLINE_PORT: port }) },
    userHome: homedir(),
    account: domain ? `${domain}\\${username}` : username,
    uid,
    xdgConfigHome: process.env.XDG_CONFIG_HOME,
  });
}

/** Stops at the first command that fails, and says why it did. */
function runAll(commands: ServiceDefinition["install"]): string | undefined {
  for (const [program, ...args] of commands) {
    const { status, error, stderr } = spawnSync(program, args, { encoding: "utf8" });
    if (status !== 0) return `\`${program} ${args.join(" ")}\` failed: ${oneLine(error?.message ?? stderr)}`;
  }
  return undefined;
}
