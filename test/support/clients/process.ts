import { type ChildProcess, spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import spawn from "cross-spawn";

export const clientsFolder = fileURLToPath(new URL("../../clients", import.meta.url));

export interface Outcome {
  /** `null` when the client was killed. */
  code: number | null;
  stdout: string;
  stderr: string;
  /** Both streams, in the order of arrival. */
  output: string;
  timedOut: boolean;
}

/** Await it for the outcome, or reach the process while it runs. */
export type Running = Promise<Outcome> & { child: ChildProcess; kill(): void };

export interface RunOptions {
  args?: string[];
  env?: Record<string, string>;
  input?: string;
  timeoutMs?: number;
  /** In place of the sandbox's own working directory. */
  cwd?: string;
}

export interface Sandbox {
  home: string;
  /** The client's working directory. */
  work: string;
  /** `command` is one of the real clients, or an absolute path. */
  start(command: string, args: string[], options?: RunOptions): Running;
  /** Kills whatever still runs and removes the folders. */
  close(): Promise<void>;
}

/** What a process needs to start at all. Nothing else of the caller's environment gets through. */
const inherited = ["PATH", "PATHEXT", "SystemRoot", "SystemDrive", "ComSpec", "windir", "ProgramFiles"];

export function createSandbox(): Sandbox {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "throughline-client-")));
  const [home, work, temp] = [join(root, "home"), join(root, "work"), join(root, "tmp")];
  for (const folder of [home, work, temp]) mkdirSync(folder);
  const env = {
    ...Object.fromEntries(inherited.map((name) => [name, process.env[name]])),
    ...{ HOME: home, USERPROFILE: home, APPDATA: home, LOCALAPPDATA: home },
    ...{ TMPDIR: temp, TEMP: temp, TMP: temp, NO_COLOR: "1", DO_NOT_TRACK: "1" },
  };
  const started: Running[] = [];
  return {
    home,
    work,
    start(command, args, options = {}) {
      const child = spawn(resolve(clientsFolder, "node_modules", ".bin", command), args, {
        cwd: options.cwd ?? work,
        env: { ...env, ...options.env },
        stdio: [options.input === undefined ? "ignore" : "pipe", "pipe", "pipe"],
        detached: process.platform !== "win32",
      });
      child.stdin?.end(options.input);
      const running = watch(child, options.timeoutMs ?? 50_000);
      started.push(running);
      return running;
    },
    async close() {
      for (const running of started) running.kill();
      await Promise.allSettled(started);
      await rm(root, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}

function watch(child: ChildProcess, timeoutMs: number): Running {
  const outcome: Outcome = { code: null, stdout: "", stderr: "", output: "", timedOut: false };
  let closed = false;
  const kill = () => {
    if (!closed) killTree(child);
  };
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream]?.setEncoding("utf8").on("data", (text: string) => {
      outcome[stream] += text;
      outcome.output += text;
    });
  }
  const timer = setTimeout(() => {
    outcome.timedOut = true;
    kill();
  }, timeoutMs);
  const ended = new Promise<Outcome>((resolve, reject) => {
    child.on("error", reject).on("close", (code) => resolve({ ...outcome, code }));
  }).finally(() => {
    closed = true;
    clearTimeout(timer);
  });
  return Object.assign(ended, { child, kill });
}

/** The npm commands are launchers: killing one alone would leave the real binary running. */
function killTree({ pid }: ChildProcess) {
  if (pid === undefined) return;
  if (process.platform === "win32") {
    spawnSync("taskkill", ["/pid", String(pid), "/t", "/f"]);
    return;
  }
  try {
    process.kill(-pid, "SIGKILL");
  } catch {
    // The group ended by itself a moment ago.
  }
}
