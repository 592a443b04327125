import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import type { Simulator } from "../src/simulator/index.ts";
import type { Evidence, Refresh } from "./evidence.ts";

/** The gateway refreshes five minutes ahead, so a token of this lifetime is due after a few seconds. */
export const TOKEN_SECONDS = 5 * 60 + 3;

interface Hooks {
  /** Awaited after a token is spent, and before the process hears of its successor. */
  onSpent(processName: string): unknown;
  onRefused(account: string): unknown;
}

/** Stands in front of the simulator's token endpoint, with a path for each process, to see which one spends what. */
export async function startTokenServer(simulator: Simulator, evidence: Evidence, hooks: Hooks) {
  const owners = new Map<string, string>();
  /** The access token that came with each refresh token. */
  const siblings = new Map<string, string>();
  /** Refreshes that are not yet known to be saved, by their access token. */
  const unfinished = new Map<string, { refresh: Refresh; processName: string }>();
  const killed = new Set<string>();

  async function refresh(processName: string, body: string) {
    const token: string = JSON.parse(body).refresh_token;
    const account = owners.get(token) ?? "";
    const refresh = { account, token, interrupted: killed.has(processName) };
    evidence.refreshes.push(refresh);
    unfinished.delete(siblings.get(token) ?? "");
    // A kill that comes after the second spending excuses nothing.
    for (const [key, earlier] of unfinished) if (earlier.refresh.token === token) unfinished.delete(key);
    const { access_token } = simulator.login(account, TOKEN_SECONDS);
    unfinished.set(access_token, { refresh, processName });
    const headers = { "content-type": "application/json" };
    const response = await fetch(simulator.tokenUrl, { method: "POST", headers, body });
    const reply = (await response.json()) as { refresh_token: string };
    owners.set(reply.refresh_token, account);
    siblings.set(reply.refresh_token, access_token);
    if (response.ok) await hooks.onSpent(processName);
    else hooks.onRefused(account);
    return { status: response.status, reply: response.ok ? { ...reply, access_token } : reply };
  }

  const server = createServer((request, response) => {
    text(request)
      .then((body) => refresh(request.url?.slice(1) ?? "", body))
      .then(({ status, reply }) => response.writeHead(status).end(JSON.stringify(reply)))
      .catch(() => response.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  return {
    urlFor: (processName: string) => `http://127.0.0.1:${(server.address() as AddressInfo).port}/${processName}`,
    login(account: string) {
      const login = simulator.login(account, TOKEN_SECONDS);
      owners.set(login.refresh_token, account);
      return login;
    },
    sawAccessToken: (token: string) => void unfinished.delete(token),
    sawKill(name: string) {
      killed.add(name);
      for (const { refresh, processName } of unfinished.values()) refresh.interrupted ||= processName === name;
    },
    close: () => server.close().closeAllConnections(),
  };
}
