import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { get } from "node:http";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { PROVIDERS } from "./routes.ts";

/** A server under measurement. */
export interface Subject {
  readonly name: string;
  readonly url: string;
  readonly pid: number;
  /** From the spawn to the first answer. Undefined for one that was running already. */
  readonly startMs?: number;
  readonly isPeer?: boolean;
  /** What it puts before the providers' names. */
  readonly modelPrefix?: string;
  /** Whether it offers the recall tool. */
  readonly recall?: boolean;
  stop(): Promise<void>;
}

export const ADMIN_TOKEN = "admin-token-of-the-benchmark";
export const MADE_UP_KEY = "made-up-key-of-the-benchmark";
const START_MS = 120_000;

const built = (path: string) => fileURLToPath(new URL(path, import.meta.url));
const children = new Set<ChildProcess>();
const homes: string[] = [];

process.on("exit", () => {
  for (const child of children) child.kill("SIGKILL");
  for (const home of homes) rmSync(home, { recursive: true, force: true, maxRetries: 5 });
});

/** Beside the build, since the system's temporary folder may be in memory. */
export function throwawayHome(): string {
  mkdirSync(built("../homes"), { recursive: true });
  const home = mkdtempSync(built("../homes/home-"));
  homes.push(home);
  return home;
}

/** A peer's wrong answer is reported, and leaves a gap in the table. Anyone else's ends the run. */
export async function forgiving<Result>(subject: Subject, work: () => Promise<Result>): Promise<Result | undefined> {
  if (!subject.isPeer) return work();
  return work().catch((error) => void console.error(error.message));
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await new Promise((resolve) => server.close(resolve));
  return port;
}

function answers(url: string): Promise<boolean> {
  return new Promise((resolve) => {
    get(`${url}/healthz`, { agent: false }, (reply) => resolve(Boolean(reply.resume()))).on("error", () =>
      resolve(false),
    );
  });
}

/** Starts a server that will listen on `port`. Of this process's environment, it gets only what a program needs to run. */
export async function launch(name: string, port: number, command: readonly string[], env = {}): Promise<Subject> {
  const { PATH, SystemRoot } = process.env;
  const url = `http://127.0.0.1:${port}`;
  const startedAt = performance.now();
  const child = spawn(command[0] as string, command.slice(1), {
    env: { PATH, SystemRoot, ...env },
    stdio: ["ignore", "ignore", "inherit"],
  });
  children.add(child.once("exit", () => children.delete(child)));
  await once(child, "spawn");
  while (!(await answers(url))) {
    if (!children.has(child) || performance.now() - startedAt > START_MS) throw new Error(`${name} did not start.`);
    await sleep(5);
  }
  const stop = async () => {
    if (child.kill()) await once(child, "exit");
  };
  return { name, url, pid: child.pid as number, startMs: performance.now() - startedAt, stop };
}

export interface Upstream extends Subject {
  /** Sets the gap between a reply's events. With 0 they come in a burst. */
  pace(milliseconds: number): Promise<unknown>;
}

export async function startUpstream(port: number): Promise<Upstream> {
  const upstream = await launch("direct", port, [process.execPath, built("upstream/main.js"), String(port)]);
  return { ...upstream, pace: (milliseconds) => fetch(`${upstream.url}/pace/${milliseconds}`, { method: "PUT" }) };
}

export async function startFloor(kind: "pipe" | "parse", upstream: Subject): Promise<Subject> {
  const port = await freePort();
  return launch(kind, port, [process.execPath, built("floor.js"), kind, String(port), upstream.url]);
}

export interface GatewaySetup {
  /** A checkout that has been built. By default, this one. */
  readonly checkout?: string;
  readonly home?: string;
  readonly recall?: boolean;
  /** More keys for its config. */
  readonly config?: object;
  /** Options for Node, such as `--cpu-prof`. */
  readonly nodeOptions?: readonly string[];
}

/** `throughline serve` as users run it: by default, nothing but the providers is configured. */
export async function startThroughline(upstream: Subject, setup: GatewaySetup = {}): Promise<Subject> {
  const { checkout = built("../../.."), home = throwawayHome(), recall = false, nodeOptions = [] } = setup;
  const providers = PROVIDERS.map(({ name, path }) => [
    name,
    { type: name, baseUrl: upstream.url + path, apiKey: MADE_UP_KEY, native: name === "chatgpt" || undefined },
  ]);
  const config = { providers: Object.fromEntries(providers), memory: { enabled: recall }, ...setup.config };
  writeFileSync(join(home, "config.json"), JSON.stringify(config));
  const port = await freePort();
  const command = [process.execPath, ...nodeOptions, join(checkout, "dist/cli/main.js"), "serve", "--port", `${port}`];
  const env = { HOME: home, THROUGHLINE_HOME: home, THROUGHLINE_ADMIN_TOKEN: ADMIN_TOKEN };
  return { ...(await launch("Throughline", port, command, env)), recall };
}
