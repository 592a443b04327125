import { realpathSync } from "node:fs";
import { projectRoot } from "../../config/project-root.ts";
import { unknownThread } from "../../inbox/admit.ts";
import type { ThreadKey, ThreadRecord } from "../../store/records/threads.ts";
import type { Store } from "../../store/store.ts";
import { type Column, formatTable, oneLine } from "../output.ts";

const RECENT_THREADS = 1_000;
const SHOWN_CANDIDATES = 10;
/** With less, the first word of a message that lacks its quotes could name a thread. */
const SHORTEST_START = 4;
/** An agent that is killed, or interrupted in a tool, never says that its run is over. */
const ABANDONED_AFTER_MS = 3_600_000;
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

export const isRunning = ({ running, updatedAt }: Pick<ThreadRecord, "running" | "updatedAt">) =>
  running && Date.now() - updatedAt < ABANDONED_AFTER_MS;

export function brief(text: string | null): string | undefined {
  const characters = [...oneLine(text ?? "")];
  return characters.length > 50 ? `${characters.slice(0, 49).join("")}…` : characters.join("") || undefined;
}

type Listed = ThreadRecord & { pending: number };

export const THREAD_COLUMNS: Column<Listed>[] = [
  { title: "thread", value: (thread) => thread.id },
  { title: "state", value: (thread) => (isRunning(thread) ? "running" : "idle") },
  { title: "age", value: (thread) => age(thread.updatedAt), align: "right" },
  { title: "pending", value: (thread) => thread.pending || undefined, align: "right" },
  { title: "directory", value: (thread) => thread.directory ?? thread.project },
  { title: "first prompt", value: (thread) => brief(thread.prompt) },
];

const choice = (problem: string, candidates: readonly Listed[]) =>
  new Error(`${problem} Name one of these:\n${formatTable(candidates.slice(0, SHOWN_CANDIDATES), THREAD_COLUMNS)}`);

const isSubAgent = ({ id, parent }: ThreadRecord) => parent !== null && id.startsWith(`${parent}/`);

const recentThreads = (store: Store, tenant: string) =>
  store.listThreads({ tenant, withRun: true, limit: RECENT_THREADS, offset: 0 });

export async function threadsStartingWith(store: Store, tenant: string, start: string): Promise<Listed[]> {
  const recent = start.length < SHORTEST_START ? [] : await recentThreads(store, tenant);
  return recent.filter((thread) => thread.id.startsWith(start) && (start.includes("/") || !isSubAgent(thread)));
}

/** Listings cover every tenant, so an id copied from one may be another tenant's. */
async function notFound(store: Store, name: string): Promise<Error> {
  const owner = (await store.listThreads({ limit: RECENT_THREADS, offset: 0 })).find(({ id }) => id === name)?.tenant;
  return owner === undefined
    ? unknownThread(name)
    : new Error(`That thread is another tenant's. Add --tenant ${owner}.`);
}

/** A thread by its id, or by the start of the id of just one. */
export async function namedThread(store: Store, tenant: string, name: string): Promise<ThreadKey> {
  if (await store.getThread({ tenant, thread: name })) return { tenant, thread: name };
  const matches = await threadsStartingWith(store, tenant, name);
  if (matches.length > 1) throw choice(`Several threads start with ${JSON.stringify(name)}.`, matches);
  if (matches[0] === undefined) throw await notFound(store, name);
  return { tenant, thread: matches[0].id };
}

/** The one agent that is running in the current directory. */
export async function threadHere(store: Store, tenant: string): Promise<ThreadKey> {
  const agents = (await recentThreads(store, tenant)).filter((thread) => !isSubAgent(thread));
  if (agents.length === 0) throw new Error("There is no thread yet. Start an agent through the gateway first.");
  const agentsIn = (directory: string) =>
    agents.filter((thread) => resolved(thread.directory ?? thread.project) === directory);
  const here = realpathSync.native(process.cwd());
  // Wherever in a repository Codex was started, it names the root.
  const [beside, atRoot] = [agentsIn(here), agentsIn(projectRoot(here))];
  const running = (beside.some(isRunning) ? beside : atRoot).filter(isRunning);
  if (running.length > 1) throw choice("Several agents are running in this directory.", running);
  if (running[0] === undefined)
    throw choice("No agent is running in this directory.", [...new Set([...beside, ...atRoot, ...agents])]);
  return { tenant, thread: running[0].id };
}

function resolved(directory: string | null): string | null {
  try {
    return directory && realpathSync.native(directory);
  } catch {
    return directory;
  }
}
