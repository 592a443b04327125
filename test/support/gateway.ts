import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { ConfigInput } from "../../src/config/schema.ts";
import { type NodeOptions, startNode } from "../../src/server/node.ts";

export const ADMIN_TOKEN = "admin-token-of-the-tests";
const SECRET_KEY = "5e".repeat(32);
export const CLI = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));

/** The clouds' libraries would otherwise look for credentials at link-local addresses. */
const NO_METADATA_SERVERS = {
  AWS_EC2_METADATA_DISABLED: "true",
  METADATA_SERVER_DETECTION: "none",
  AZURE_TOKEN_CREDENTIALS: "EnvironmentCredential",
};

export interface Setup {
  /** An existing home, which is then not removed. Two gateways on one home share its SQLite file. */
  home?: string;
  /** Nothing else of the real environment gets through. */
  env?: Record<string, string | undefined>;
  host?: string;
  /** In process only. */
  now?: () => number;
  onPayload?: NodeOptions["onPayload"];
}

export type TestGateway = Awaited<ReturnType<typeof startGateway>>;
export type SpawnedGateway = Awaited<ReturnType<typeof spawnGateway>>;

/** `body` is sent as JSON unless it is already text or bytes. */
type Init = Omit<RequestInit, "body" | "headers"> & { body?: unknown; headers?: Record<string, string> };

function prepare(config: ConfigInput | undefined, setup: Setup) {
  const home = setup.home ?? mkdtempSync(join(tmpdir(), "throughline-home-"));
  const { PATH, SystemRoot } = process.env;
  const secrets = { THROUGHLINE_ADMIN_TOKEN: ADMIN_TOKEN, THROUGHLINE_SECRET_KEY: SECRET_KEY };
  const env = {
    PATH,
    SystemRoot,
    HOME: home,
    THROUGHLINE_HOME: home,
    ...NO_METADATA_SERVERS,
    ...secrets,
    ...setup.env,
  };
  const configure = (next?: ConfigInput) =>
    next && writeFileSync(join(home, "config.json"), JSON.stringify(next, null, 2));
  configure(config);
  return { home, env, configure, remove: () => setup.home ?? rmSync(home, { recursive: true, force: true }) };
}

/** Runs the built command. It resolves whatever the exit code. */
export function runCli(args: string[], env: NodeJS.ProcessEnv) {
  return new Promise<{ code: number | null; stdout: string; stderr: string }>((resolve) => {
    const child = execFile(process.execPath, [CLI, ...args], { env, timeout: 50_000 }, (_error, stdout, stderr) =>
      resolve({ code: child.exitCode, stdout, stderr }),
    );
    child.stdin?.end();
  });
}

function clientOf(url: string, env: NodeJS.ProcessEnv) {
  function request(path: string, { body, headers, ...init }: Init = {}) {
    const raw = body === undefined || typeof body === "string" || body instanceof Uint8Array;
    return fetch(url + path, {
      method: body === undefined ? "GET" : "POST",
      ...init,
      headers: { ...(body === undefined ? {} : { "content-type": "application/json" }), ...headers },
      body: raw ? (body as BodyInit) : JSON.stringify(body),
    });
  }
  return {
    url,
    request,
    post: (path: string, body: unknown, headers?: Record<string, string>) => request(path, { body, headers }),
    /** As the admin. `path` starts with /api. */
    api: (path: string, init: Init = {}) =>
      request(path, { ...init, headers: { authorization: `Bearer ${ADMIN_TOKEN}`, ...init.headers } }),
    /** A command in this gateway's home. Those that go through the API need a spawned gateway. */
    cli: (...args: string[]) => runCli(args, env),
  };
}

/** A gateway in this process, on a free port, with `config` as its config.json. */
export async function startGateway(config?: ConfigInput, setup: Setup = {}) {
  const { home, env, configure, remove } = prepare(config, setup);
  const options = { home, env, host: setup.host, now: setup.now, onPayload: setup.onPayload };
  let node = await startNode({ ...options, port: 0 }).catch((error) => {
    remove();
    throw error;
  });
  const port = Number(new URL(node.url).port);
  return {
    ...clientOf(node.url, env),
    home,
    env,
    get services() {
      return node.services;
    },
    /** Replaces the config without a restart. */
    async reconfigure(next: ConfigInput) {
      configure(next);
      await node.services.config.reload();
    },
    /** Lets running turns finish, as SIGTERM does. */
    drain: () => node.close(),
    /** On the same port and store, with nothing left in memory. */
    async restart(next?: ConfigInput) {
      await node.close({ force: true });
      configure(next);
      node = await startNode({ ...options, port });
      await forgetConnections(node.url);
    },
    async close() {
      await node.close({ force: true });
      remove();
    },
  };
}

/** `fetch` must see its idle connections close before it sends on one of them again. Any round trip lets it. */
const forgetConnections = (url: string) =>
  fetch(`${url}/healthz`)
    .then((response) => response.text())
    .catch(() => {});

/** `throughline serve` from dist/, as a process of its own. */
export async function spawnGateway(config?: ConfigInput, setup: Omit<Setup, "now" | "onPayload"> = {}) {
  const { home, env, configure, remove } = prepare(config, setup);
  let child: ChildProcess;
  let output = "";
  const killOnExit = () => child.kill("SIGKILL");

  function start(port: string): Promise<string> {
    const args = [CLI, "serve", "--port", port, ...(setup.host ? ["--host", setup.host] : [])];
    child = spawn(process.execPath, args, { env, stdio: ["ignore", "pipe", "pipe"] });
    output = "";
    return new Promise((resolve, reject) => {
      const take = (chunk: Buffer) => {
        output = (output + chunk).slice(-100_000);
        const url = /listening on (\S+)\n/.exec(output)?.[1];
        if (url) resolve(url);
      };
      child.stdout?.on("data", take);
      child.stderr?.on("data", take);
      child.once("close", (code) => reject(new Error(`The gateway exited with ${code}:\n${output}`)));
    });
  }

  /** Resolves to the exit code, once it has exited. */
  async function kill(signal: NodeJS.Signals = "SIGKILL") {
    if (child.exitCode === null && child.signalCode === null && child.kill(signal)) await once(child, "exit");
    return child.exitCode;
  }

  async function close() {
    await kill();
    process.off("exit", killOnExit);
    remove();
  }

  process.once("exit", killOnExit);
  const url = await start("0").catch((error) => close().then(() => Promise.reject(error)));
  return {
    ...clientOf(url, env),
    home,
    env,
    get process() {
      return child;
    },
    /** What the current process has printed, on both streams. */
    output: () => output,
    kill,
    /** `kill -9` if it still runs, then a new process on the same port and store. */
    async restart(next?: ConfigInput) {
      await kill();
      configure(next);
      await start(new URL(url).port);
    },
    close,
  };
}
