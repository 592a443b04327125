import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect } from "vitest";
import type { Simulator } from "../../src/simulator/index.ts";
import { CLI, type TestGateway } from "../support/gateway.ts";

type Api = Pick<TestGateway, "api">;

const path = (thread: string | undefined) => `/api/threads/${encodeURIComponent(thread ?? "")}`;

export const post = (gateway: Api, thread: string | undefined, body: unknown) =>
  gateway.api(`${path(thread)}/inbox`, { body });

export const showThread = async (gateway: Api, thread: string | undefined) => (await gateway.api(path(thread))).json();

/** Each entry's state, by its id. */
export async function states(gateway: Api, thread: string | undefined) {
  const { entries } = await (await gateway.api(`${path(thread)}/inbox`)).json();
  return Object.fromEntries(entries.map((entry: any) => [entry.id, entry.state]));
}

/** `throughline steer`, typed in that directory. Resolves to the entry. */
export async function steerFrom(cwd: string, { env }: Pick<TestGateway, "env">, ...args: string[]) {
  const { stdout } = await promisify(execFile)(process.execPath, [CLI, "steer", "--json", ...args], { cwd, env });
  return JSON.parse(stdout);
}

/** Of a real client's history, the tools' results and the sentences that a test wrote `<Like this.>` */
export const saidIn = (history: string[]) =>
  history.flatMap((line) => {
    const [role] = line.split(":");
    if (role === "result") return role;
    return [...line.matchAll(/<([A-Z][\w ]+\.)>/g)].map(([, sentence]) => `${role}: ${sentence}`);
  });

export function expectStablePrefix(requests: Simulator["requests"]) {
  for (const [at, { view }] of requests.slice(1).entries()) {
    const earlier = requests[at]!.view!;
    expect(view!.tools).toEqual(earlier.tools);
    expect(view!.history.slice(0, earlier.history.length)).toEqual(earlier.history);
  }
}
