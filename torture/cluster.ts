import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import type { Database } from "./databases.ts";
import type { Random } from "./random.ts";

const NODES = 3;
const ADMIN_TOKEN = "admin-token-of-the-torture";
const GIVE_UP_MS = 120_000;

/** One process. Its successor is another node, on another port. */
export interface Node {
  readonly name: string;
  readonly url: string;
  readonly process: ChildProcess;
  killed: boolean;
}

export interface ClusterOptions {
  /** The built command. */
  readonly cli: string;
  readonly config: object;
  readonly database: Database;
  envFor(name: string): Record<string, string>;
  onKill(name: string): void;
}

/** Three `throughline serve` processes on one store. Whichever is killed is replaced. */
export class Cluster {
  readonly home = mkdtempSync(join(tmpdir(), "throughline-torture-"));
  /** What the processes printed that ended by themselves. */
  readonly crashes: string[] = [];
  readonly #options: ClusterOptions;
  readonly #processes = new Set<ChildProcess>();
  readonly #listening = new Set<Node>();
  #started = 0;
  #closed = false;
  #outage: Promise<void> = Promise.resolve();
  readonly #killAll = () => {
    for (const child of this.#processes) child.kill("SIGKILL");
  };

  constructor(options: ClusterOptions) {
    this.#options = options;
    const config = { ...options.config, store: { url: options.database.url } };
    writeFileSync(join(this.home, "config.json"), JSON.stringify(config));
    process.once("exit", this.#killAll);
  }

  async start(): Promise<void> {
    for (let index = 0; index < NODES; index++) this.#spawn();
    while (this.#listening.size < NODES) {
      if (this.crashes.length > 0) throw new Error(`A gateway did not start:\n${this.crashes[0]}`);
      await sleep(20);
    }
  }

  nodes = (): Node[] => [...this.#listening];

  node = (name: string): Node | undefined => this.nodes().find((node) => node.name === name);

  async pick(random: Random): Promise<Node> {
    for (const deadline = Date.now() + GIVE_UP_MS; this.#listening.size === 0; await sleep(20)) {
      if (Date.now() > deadline) throw new Error(`No gateway is running:\n${this.crashes.at(-1)}`);
    }
    return random.pick(this.nodes());
  }

  kill(node: Node): void {
    node.killed = true;
    node.process.kill("SIGKILL");
    this.#listening.delete(node);
    this.#options.onKill(node.name);
  }

  interruptStore(ms: number): Promise<void> {
    this.#outage = this.#options.database.interrupt(this.home, ms);
    return this.#outage;
  }

  /** Posts to any node, again and again until one acknowledges. */
  async api(random: Random, path: string, body: () => object, key = ADMIN_TOKEN): Promise<{ node: Node }> {
    const init = { method: "POST", headers: { authorization: `Bearer ${key}` } };
    for (const deadline = Date.now() + GIVE_UP_MS; !this.#closed && Date.now() < deadline; await sleep(50)) {
      const node = await this.pick(random);
      const signal = AbortSignal.timeout(GIVE_UP_MS);
      const response = await fetch(node.url + path, { ...init, body: JSON.stringify(body()), signal }).catch(
        () => undefined,
      );
      const text = await response?.text().catch(() => undefined);
      if (response?.ok) return { node };
      if (response && response.status !== 503) throw new Error(`POST ${path} answered ${response.status}: ${text}`);
    }
    throw new Error(`No node acknowledged POST ${path}.`);
  }

  async command(...args: string[]): Promise<string> {
    const run = promisify(execFile)(process.execPath, [this.#options.cli, ...args], { env: this.#env("command") });
    return (await run).stdout;
  }

  async close({ keepHome = false } = {}): Promise<void> {
    this.#closed = true;
    const exits = [...this.#processes].map((child) => once(child, "close"));
    this.#killAll();
    process.off("exit", this.#killAll);
    await Promise.allSettled([...exits, this.#outage]);
    if (!keepHome) rmSync(this.home, { recursive: true, force: true, maxRetries: 3 });
  }

  #env(name: string): NodeJS.ProcessEnv {
    const { PATH, SystemRoot } = process.env;
    const secrets = { THROUGHLINE_ADMIN_TOKEN: ADMIN_TOKEN, THROUGHLINE_SECRET_KEY: "70".repeat(32) };
    return { PATH, SystemRoot, THROUGHLINE_HOME: this.home, ...secrets, ...this.#options.envFor(name) };
  }

  #spawn(): void {
    if (this.#closed) return;
    const name = `node-${++this.#started}`;
    const outage = this.#outage;
    const args = [this.#options.cli, "serve", "--port", "0"];
    const child = spawn(process.execPath, args, { env: this.#env(name), stdio: ["ignore", "pipe", "pipe"] });
    this.#processes.add(child);
    let node: Node | undefined;
    let output = "";
    const take = (chunk: Buffer) => {
      output = (output + chunk).slice(-4_000);
      const url = node ? undefined : /listening on (\S+)\n/.exec(output)?.[1];
      if (url === undefined) return;
      node = { name, url, process: child, killed: false };
      this.#listening.add(node);
    };
    child.stdout.on("data", take);
    child.stderr.on("data", take);
    child.once("close", () => {
      this.#processes.delete(child);
      if (node) this.#listening.delete(node);
      // A gateway does not start while its database is down. A supervisor would try again, as this does.
      const startedInOutage = node === undefined && outage !== this.#outage;
      if (!this.#closed && !node?.killed && !startedInOutage) this.crashes.push(output);
      void this.#outage.then(() => this.#spawn());
    });
  }
}
