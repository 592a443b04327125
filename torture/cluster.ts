import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, writeFileSync } from "node:fs";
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

/** A build, and a config that it understands. */
export interface Release {
  readonly dist: string;
  readonly config: object;
  readonly isEarlier?: boolean;
}

export interface ClusterOptions {
  readonly release: Release;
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
  #release: Release;
  #started = 0;
  #upgrading = false;
  #closed = false;
  #outage: Promise<void> = Promise.resolve();
  readonly #killAll = () => {
    for (const child of this.#processes) child.kill("SIGKILL");
  };

  constructor(options: ClusterOptions) {
    this.#options = options;
    this.#release = options.release;
    this.#writeConfig();
    process.once("exit", this.#killAll);
  }

  get isEarlierRelease(): boolean {
    return this.#release.isEarlier === true;
  }

  async start(): Promise<void> {
    for (let index = 0; index < NODES; index++) this.#spawn();
    while (this.#listening.size < NODES) {
      if (this.crashes.length > 0) throw new Error(`A gateway did not start:\n${this.crashes[0]}`);
      await sleep(20);
    }
  }

  /** Kills every node in mid-work. Those of the new release then start together, and race to migrate the store. */
  async upgrade(release: Release): Promise<void> {
    this.#upgrading = true;
    const exits = [...this.#processes].map((child) => once(child, "close"));
    for (const node of this.nodes()) this.kill(node);
    this.#killAll();
    await Promise.all([...exits, this.#outage]);
    this.#release = release;
    this.#writeConfig();
    this.#upgrading = false;
    for (let index = 0; index < NODES; index++) this.#spawn();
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
    const run = promisify(execFile)(process.execPath, [this.#cli, ...args], { env: this.#env("command") });
    return (await run).stdout;
  }

  async close(): Promise<void> {
    this.#closed = true;
    const exits = [...this.#processes].map((child) => once(child, "close"));
    this.#killAll();
    process.off("exit", this.#killAll);
    await Promise.allSettled([...exits, this.#outage]);
  }

  get #cli(): string {
    return join(this.#release.dist, "cli", "main.js");
  }

  #writeConfig(): void {
    const config = { ...this.#release.config, store: { url: this.#options.database.url } };
    writeFileSync(join(this.home, "config.json"), JSON.stringify(config));
  }

  #env(name: string): NodeJS.ProcessEnv {
    const { PATH, SystemRoot } = process.env;
    const secrets = { THROUGHLINE_ADMIN_TOKEN: ADMIN_TOKEN, THROUGHLINE_SECRET_KEY: "70".repeat(32) };
    return { PATH, SystemRoot, THROUGHLINE_HOME: this.home, ...secrets, ...this.#options.envFor(name) };
  }

  #spawn(): void {
    if (this.#closed || this.#upgrading || this.#processes.size >= NODES) return;
    const name = `node-${++this.#started}`;
    const outage = this.#outage;
    const args = [this.#cli, "serve", "--port", "0"];
    const child = spawn(process.execPath, args, { env: this.#env(name), stdio: ["ignore", "pipe", "pipe"] });
    this.#processes.add(child);
    let node: Node | undefined;
    let output = "";
    const take = (chunk: Buffer) => {
      output = (output + chunk).slice(-4_000);
      const url = node || child.killed ? undefined : /listening on (\S+)\n/.exec(output)?.[1];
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
      if (!child.killed && !startedInOutage) this.crashes.push(output);
      void this.#outage.then(() => this.#spawn());
    });
  }
}
