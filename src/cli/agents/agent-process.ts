import type { SpawnSyncReturns } from "node:child_process";
import { existsSync } from "node:fs";
import { constants } from "node:os";
import { delimiter, join } from "node:path";
import spawn from "cross-spawn";
import { hasErrorCode } from "../../config/write-file.ts";
import type { Agent } from "./agent.ts";

const RELAYED_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const;
const KEYBOARD_SIGNALS: string[] = ["SIGINT", "SIGQUIT"];

export function isInstalled({ command }: Agent): boolean {
  const endings = process.platform === "win32" ? (process.env.PATHEXT || ".EXE;.CMD").split(";") : [""];
  const folders = (process.env.PATH ?? "").split(delimiter).map((folder) => folder.replace(/^"|"$/g, ""));
  return folders.some((folder) => endings.some((ending) => existsSync(join(folder, command + ending))));
}

export function notInstalled({ title, command, package: name }: Agent): string {
  return `\`${command}\` is not on the PATH. Install ${title} with \`npm install -g ${name}\`.`;
}

/** Runs one of the agent's own subcommands, to learn something that only it knows. */
export function askAgent(agent: Agent, args: string[]): SpawnSyncReturns<string> {
  const result = spawn.sync(agent.command, args, { encoding: "utf8", timeout: 20_000, maxBuffer: 64 << 20 });
  if (result.error) throw startFailure(agent, result.error);
  return result;
}

/** Hands the terminal to the agent. Resolves to its exit code, which for a signal is 128 + its number, as in a shell. */
export function runAgent(agent: Agent, args: string[], env: NodeJS.ProcessEnv): Promise<number> {
  const child = spawn(agent.command, args, { env, stdio: "inherit" });
  const onTerminal = process.stdin.isTTY || process.stderr.isTTY;
  const relay = (signal: NodeJS.Signals) => {
    // A terminal sends Ctrl-C to the agent too, and agents take a second one to mean "quit".
    if (!(onTerminal && KEYBOARD_SIGNALS.includes(signal))) child.kill(signal);
  };
  for (const signal of RELAYED_SIGNALS) process.on(signal, relay);
  return new Promise<number>((resolve, reject) => {
    child.once("error", (error) => reject(startFailure(agent, error)));
    child.once("exit", (code, signal) => resolve(signal ? 128 + constants.signals[signal] : (code ?? 1)));
  }).finally(() => {
    for (const signal of RELAYED_SIGNALS) process.off(signal, relay);
  });
}

/** The last value given to an option in the agent's own arguments, as `--name value` or `--name=value`. */
export function findOption(args: string[], names: string[]): { value: string; without: string[] } | undefined {
  const end = args.includes("--") ? args.indexOf("--") : args.length;
  const at = args.slice(0, end).findLastIndex((arg) => names.includes(arg.replace(/=.*/s, "")));
  const joined = args[at]?.match(/=(.*)/s)?.[1];
  const value = joined ?? args[at + 1];
  if (at < 0 || value === undefined) return undefined;
  return { value, without: args.toSpliced(at, joined === undefined ? 2 : 1) };
}

function startFailure(agent: Agent, cause: Error): Error {
  const isMissing = hasErrorCode(cause, "ENOENT");
  return new Error(isMissing ? notInstalled(agent) : `${agent.title} could not be run: ${cause.message}`, { cause });
}
