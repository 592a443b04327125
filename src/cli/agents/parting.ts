import { describeMove } from "../../observe/moves.ts";
import type { EndedLaunch } from "../../store/operations/launches.ts";
import { GatewayRefusal } from "../gateway-client.ts";
import { notify } from "../output.ts";
import type { Agent, Connection } from "./agent.ts";
import type { Reached } from "./reach.ts";

// What `run` does and says once the agent has given the terminal back. None of it may replace the agent's exit code.

const END_TIMEOUT_MS = 5_000;

/** Ends the runs that the agent left open, and tells the user of each move and how to go on. */
export async function closeLaunch(agent: Agent, reached: Reached, connection: Connection): Promise<void> {
  try {
    const { thread, moves } = await endLaunch(reached, connection.launch.id ?? "");
    for (const move of moves) notify(describeMove(move, Date.now(), thread));
    if (thread !== undefined) notify(`To resume through the gateway: ${resumeCommand(agent, connection, thread)}`);
  } catch (error) {
    notify(
      `The gateway could not be told that ${agent.title} has exited. ${error instanceof Error ? error.message : ""}`,
    );
  }
}

async function endLaunch({ api, remote, standing: { tenant } }: Reached, launch: string): Promise<EndedLaunch> {
  try {
    return await api.call("POST", `/api/launches/${launch}/end`, { signal: AbortSignal.timeout(END_TIMEOUT_MS) });
  } catch (error) {
    if (remote || error instanceof GatewayRefusal) throw error;
    const { withStore } = await import("../memory/with-store.ts");
    return withStore((store) => store.endLaunch({ tenant, launch }));
  }
}

/** The agent's own hint would start it without the gateway, or with a settings file that is gone by then. */
function resumeCommand(agent: Agent, { model, launch: { waitMs } }: Connection, thread: string): string {
  const options = [
    ...(model ? ["--model", model.id] : []),
    ...(waitMs === undefined ? [] : ["--wait", spanOf(waitMs)]),
  ];
  return ["throughline", "run", agent.command, ...options, "--", ...agent.resumeArgs(thread)].map(quoted).join(" ");
}

function spanOf(ms: number): string {
  if (ms % 3_600_000 === 0) return `${ms / 3_600_000}h`;
  return ms % 60_000 === 0 ? `${ms / 60_000}m` : `${ms / 1000}s`;
}

/** Single quotes keep text as it is in a POSIX shell and in PowerShell. They differ only in how one is escaped. */
function quoted(word: string): string {
  if (/^[\w./:=-]+$/.test(word)) return word;
  return `'${word.replaceAll("'", process.platform === "win32" ? "''" : "'\\''")}'`;
}

/** An agent saves what the user picks in its own settings, which it also reads when it runs without the gateway. */
export function warnOfSavedModel(agent: Agent, { models }: Connection, before: string | undefined): void {
  try {
    const now = agent.savedModel();
    if (now === before || !models.some(({ id }) => id === now)) return;
    notify(`${agent.title} saved ${now} as its default. To run it without the gateway, pick one of its own models.`);
  } catch {
    // The settings no longer parse. That is for the agent to report.
  }
}
