import { setTimeout as sleep } from "node:timers/promises";
import { locateHome, readGatewayRecord } from "../config/home.ts";
import { hasErrorCode } from "../config/write-file.ts";
import type { GatewayClient } from "./gateway-client.ts";

const POLL_MS = 50;
const STOP_TIMEOUT_MS = 120_000;

/** Asks over HTTP, not by a signal: a recorded pid may be another program's by now, and Windows cannot drain on one. */
export async function stopGateway(gateway: GatewayClient, home = locateHome()): Promise<void> {
  await gateway.call("POST", "/api/shutdown");
  const deadline = Date.now() + STOP_TIMEOUT_MS;
  while (isAlive(gateway.pid) && readGatewayRecord(home)?.pid === gateway.pid) {
    if (Date.now() > deadline) throw new Error(`The gateway (process ${gateway.pid}) is still finishing its turns.`);
    await sleep(POLL_MS);
  }
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return hasErrorCode(error, "EPERM");
  }
}
