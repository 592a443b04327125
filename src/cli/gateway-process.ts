import { spawn } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { type GatewayRecord, type Home, isAlive, locateHome, readGatewayRecords, VERSION } from "../config/home.ts";
import { readFileIfPresent } from "../config/write-file.ts";
import { confirm } from "./ask.ts";
import { findGateway, type GatewayClient, reachableOrigin } from "./gateway-client.ts";
import { notify } from "./output.ts";

export const CLI_SCRIPT = fileURLToPath(new URL("./main.js", import.meta.url));

const POLL_MS = 50;
const START_TIMEOUT_MS = 30_000;
const STOP_TIMEOUT_MS = 120_000;
/** How long a gateway that took the port first may need to record itself. */
const RIVAL_GRACE_MS = 2_000;

/** The running gateway, started if need be. One of another version is replaced only if the user says so. */
export async function ensureGateway(home: Home): Promise<GatewayClient> {
  const running = await findGateway(home);
  if (!running) return startGateway(home);
  if (running.version === VERSION) return running;

  notify(`The running gateway is version ${running.version}, and this command is version ${VERSION}.`);
  if (!(await confirm("Restart it now? Other agents that use it may have to retry a turn."))) {
    notify("Using it as it is. After `throughline stop`, the next run starts the new one.");
    return running;
  }
  await stopGateway(running, home);
  return startGateway(home);
}

/** Asks over HTTP, not by a signal: a recorded pid may be another program's by now, and Windows cannot drain on one. */
export async function stopGateway(gateway: GatewayClient, home = locateHome()): Promise<void> {
  await gateway.call("POST", "/api/shutdown");
  const deadline = Date.now() + STOP_TIMEOUT_MS;
  while (isAlive(gateway.pid) && readGatewayRecords(home).some(({ pid }) => pid === gateway.pid)) {
    if (Date.now() > deadline) throw new Error(`The gateway (process ${gateway.pid}) is still finishing its turns.`);
    await sleep(POLL_MS);
  }
}

/**
 * The gateway gets a process group of its own and outlives this command, so no run can end another's.
 * The port is the lock: of two that start at once, one fails to listen, and both commands use the other.
 * In the place of a `dead` one it takes that one's address, which agents are still trying, and prints nothing.
 */
export async function startGateway(home: Home, dead?: GatewayRecord): Promise<GatewayClient> {
  const place = dead && new URL(dead.url);
  const address = place ? ["--host", place.hostname, "--port", place.port || "80"] : [];
  const startLog = join(home.dir, "start.log");
  const errors = openSync(startLog, "w", 0o600);
  const child = spawn(process.execPath, [CLI_SCRIPT, "serve", ...address], {
    cwd: home.dir,
    env: { ...process.env, THROUGHLINE_HOME: home.dir },
    stdio: ["ignore", "ignore", errors],
    detached: true,
    windowsHide: true,
  });
  closeSync(errors);
  child.unref();

  let deadline = Date.now() + START_TIMEOUT_MS;
  const giveUpSoon = () => {
    deadline = Date.now() + RIVAL_GRACE_MS;
  };
  child.once("exit", giveUpSoon).once("error", giveUpSoon);
  while (Date.now() < deadline) {
    await sleep(POLL_MS);
    const gateway = await findGateway(home, dead && reachableOrigin(dead.url));
    if (!gateway) continue;
    if (gateway.pid === child.pid && !dead)
      notify(`Started the gateway at ${gateway.url}. \`throughline stop\` ends it.`);
    return gateway;
  }
  const reason = readFileIfPresent(startLog)
    ?.trim()
    .replace(/^throughline: /, "");
  throw new Error(`The gateway did not start. ${reason || "Run `throughline serve` to see why."}`);
}
