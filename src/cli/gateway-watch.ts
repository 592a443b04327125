import { setTimeout as sleep } from "node:timers/promises";
import { type GatewayRecord, type Home, isAlive, readGatewayRecords } from "../config/home.ts";
import { reachableOrigin } from "./gateway-client.ts";
import { startGateway } from "./gateway-process.ts";

const POLL_MS = 250;
const LONGEST_PAUSE_MS = 60_000;

/**
 * Starts the gateway at `url` again whenever it has died, until `signal` fires. One that was stopped on purpose has
 * removed its record, and one that died has left it. Resolves to what the user should hear, which has to wait until the
 * agent has given the terminal back.
 */
export async function watchGateway(home: Home, url: string, signal: AbortSignal): Promise<string[]> {
  let restarts = 0;
  let failure: string | undefined;
  let dead: GatewayRecord | undefined;
  for (let pauseMs = POLL_MS; await sleep(pauseMs, true, { signal }).catch(() => false); ) {
    try {
      const here = readGatewayRecords(home).filter((record) => reachableOrigin(record.url) === url);
      // Any gateway that starts in this home clears dead records away, so one that has been seen is remembered.
      dead = here.some(({ pid }) => isAlive(pid)) ? undefined : (here[0] ?? dead);
      if (dead === undefined) continue;
      await startGateway(home, dead);
      restarts++;
      [dead, failure, pauseMs] = [undefined, undefined, POLL_MS];
    } catch (error) {
      failure = error instanceof Error ? error.message : String(error);
      pauseMs = Math.min(pauseMs * 4, LONGEST_PAUSE_MS);
    }
  }
  const times = restarts === 1 ? "once" : `${restarts} times`;
  return [
    ...(restarts > 0 ? [`The gateway died, and was started again, ${times}. \`throughline logs\` may say why.`] : []),
    ...(failure ? [`The gateway died, and is still down. ${failure}`] : []),
  ];
}
