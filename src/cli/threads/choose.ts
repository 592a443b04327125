import { realpathSync } from "node:fs";
import { projectRoot } from "../../config/project-root.ts";
import { unknownThread } from "../../inbox/admit.ts";
import type { ThreadDescription, ThreadView } from "../../inbox/thread-views.ts";
import { SHORTEST_START } from "../ids.ts";
import { type Column, formatTable, oneLine } from "../output.ts";
import type { Threads } from "./client.ts";

const SHOWN_CANDIDATES = 10;
const UNITS = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["min", 60_000],
] as const;

export function age(at: number): string {
  const ms = Math.max(0, Date.now() - at);
  const [unit, size] = UNITS.find(([, size]) => ms >= size) ?? ["s", 1_000];
  return `${Math.floor(ms / size)} ${unit}`;
}

export function brief(text: string | null): string | undefined {
  const characters = [...oneLine(text ?? "")];
  return characters.length > 50 ? `${characters.slice(0, 49).join("")}…` : characters.join("") || undefined;
}

export const THREAD_COLUMNS: Column<ThreadView>[] = [
  { title: "thread", value: (thread) => thread.id, fit: "id" },
  { title: "state", value: (thread) => thread.state },
  { title: "age", value: (thread) => age(thread.updatedAt), align: "right" },
  { title: "pending", value: (thread) => thread.pending || undefined, align: "right", fit: "minor" },
  { title: "directory", value: (thread) => thread.directory ?? thread.project },
  { title: "first prompt", value: (thread) => brief(thread.prompt) },
];

const choice = (problem: string, candidates: readonly ThreadView[]) =>
  new Error(`${problem} Name one of these:\n${formatTable(candidates.slice(0, SHOWN_CANDIDATES), THREAD_COLUMNS)}`);

const isSubAgent = ({ id, parent }: ThreadView) => parent !== null && id.startsWith(`${parent}/`);

async function startingWith(threads: Threads, start: string, tenant: string | undefined): Promise<ThreadView[]> {
  const mayBeStart = start.length >= SHORTEST_START && /^\P{Cc}{1,1000}$/u.test(start);
  const found = mayBeStart ? await threads.list({ tenant, idPrefix: start }) : [];
  return found.filter((thread) => thread.id.startsWith(start) && (start.includes("/") || !isSubAgent(thread)));
}

export const threadsStartingWith = (threads: Threads, start: string) => startingWith(threads, start, threads.tenant);

/** A thread by its id, or by the start of the id of just one. Undefined if there is none. */
export async function findNamed(threads: Threads, name: string): Promise<ThreadDescription | undefined> {
  const exact = await threads.find(name);
  if (exact) return exact;
  const matches = await threadsStartingWith(threads, name);
  if (matches.length > 1) throw choice(`Several threads start with ${JSON.stringify(name)}.`, matches);
  return matches[0] && threads.find(matches[0].id);
}

export async function namedThread(threads: Threads, name: string): Promise<ThreadDescription> {
  const found = await findNamed(threads, name);
  if (found) return found;
  // Listings cover every tenant, so an id copied from one may be another tenant's.
  const [foreign] = await startingWith(threads, name, undefined);
  throw foreign ? new Error(`That thread is another tenant's. Add --tenant ${foreign.tenant}.`) : unknownThread(name);
}

/** The one agent that is running in the current directory. */
export async function threadHere(threads: Threads): Promise<ThreadView> {
  const agents = (await threads.list({ tenant: threads.tenant })).filter((thread) => !isSubAgent(thread));
  if (agents.length === 0) throw new Error("There is no thread yet. Start an agent through the gateway first.");
  const runningIn = (directory: string) =>
    agents.filter((thread) => thread.running && resolved(thread.directory ?? thread.project) === directory);
  const here = realpathSync.native(process.cwd());
  // Wherever in a repository Codex was started, it names the root.
  const root = projectRoot(here);
  const [running = []] = [runningIn(here), runningIn(root)].filter(({ length }) => length > 0);
  if (running.length > 1) throw choice("Several agents are running in this directory.", running);
  if (running[0]) return running[0];
  const near = agents.filter((thread) => [here, root].includes(resolved(thread.directory ?? thread.project) ?? ""));
  throw choice("No agent is running in this directory.", [...new Set([...near, ...agents])]);
}

function resolved(directory: string | null): string | null {
  try {
    return directory && realpathSync.native(directory);
  } catch {
    return directory;
  }
}
