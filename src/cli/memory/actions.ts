import { searchReport, statsReport } from "../../memory/reports.ts";
import { eraseTraces, findTraces } from "../../memory/traces.ts";
import { forget, type Selection, select } from "../../memory/upkeep.ts";
import { embedderFor } from "../../model/embed.ts";
import { DEFAULT_TENANT } from "../../server/access/tenant.ts";
import { memoryRow } from "../../store/records/memory.ts";
import { noteRow } from "../../store/records/notes.ts";
import type { Store } from "../../store/store.ts";
import { confirm, isInteractive } from "../ask.ts";
import { formatTable, notify, oneLine, print, printJson } from "../output.ts";
import { readRemote } from "../remote/record.ts";
import { queryOf, threadsApiOf, withTenantApi } from "../routing/with-api.ts";
import { Threads } from "../threads/client.ts";
import { withGateway } from "../with-gateway.ts";
import { type Holdings, RECENT_THREADS, resolveScope } from "./scope.ts";
import { describeTraces } from "./traces.ts";
import { withStore } from "./with-store.ts";

interface Scope {
  tenant: string;
  project?: string;
  thread?: string;
}

const minute = (at: number) => `${new Date(at).toISOString().slice(0, 16).replace("T", " ")} UTC`;
const memories = (count: number) => `${count.toLocaleString("en")} ${count === 1 ? "memory" : "memories"}`;

export async function switchMemory(enabled: boolean): Promise<void> {
  const keys = enabled ? ["enabled", "brief"] : ["enabled"];
  await withStore((_store, config) =>
    config.edit(() => keys.map((key) => ({ path: ["memory", key], value: enabled }))),
  );
  print(
    enabled
      ? "Memory is on. New threads get a brief and the recall tool. `throughline memory import` adds your earlier sessions."
      : "Memory is off. What is stored stays, until it ages out or `throughline memory forget` removes it.",
  );
}

function holdingsOf(store: Store, tenant: string): Holdings {
  return {
    threads: new Threads(threadsApiOf(store), tenant),
    projects: () => store.memoryStats({ tenant }),
    rememberedThreads: () => store.recentThreads({ scope: { tenant }, limit: RECENT_THREADS }),
  };
}

type Found = Awaited<ReturnType<typeof searchReport>> & { wordsOnly?: true };
type Search = Partial<Scope> & { limit: number; json?: boolean };

/** A search by meaning calls a model, which takes a gateway. */
function searchStore(query: string, { tenant = DEFAULT_TENANT, limit, ...typed }: Search) {
  return withStore(async (store, config) => {
    const { unknown, ...scope } = await resolveScope(holdingsOf(store, tenant), typed);
    const found: Found = embedderFor(config.current(), scope.project ?? null)
      ? await withGateway((gateway) => gateway.get<Found>("/api/memory/search", { q: query, tenant, limit, ...scope }))
      : await searchReport(store, { scope: { tenant, ...scope }, query, limit });
    return { unknown, ...found };
  });
}

function searchRemote(q: string, { tenant: named, limit, ...typed }: Search): ReturnType<typeof searchStore> {
  return withTenantApi(async (api, own) => {
    const tenant = named ?? own;
    const get = <Reply>(path: string, query = {}) =>
      api<Reply>("GET", `/memory/${path}${queryOf({ tenant, ...query })}`);
    const holdings: Holdings = {
      threads: new Threads(api, tenant),
      projects: async () => (await get<Awaited<ReturnType<typeof statsReport>>>("stats")).projects,
      rememberedThreads: async () =>
        (await get<{ threads: { thread: string }[] }>("threads", { limit: RECENT_THREADS })).threads,
    };
    const { unknown, ...scope } = await resolveScope(holdings, typed);
    return { unknown, ...(await get<Found>("search", { q, limit, ...scope })) };
  });
}

export async function search(query: string, options: Search): Promise<void> {
  const { hits, unknown, wordsOnly } = await (readRemote() ? searchRemote : searchStore)(query, options);
  if (wordsOnly) notify("The query could not be embedded, so this search went by its words. See `throughline turns`.");
  if (unknown && hits.length === 0) {
    if (!options.json) throw new Error(unknown);
    notify(unknown);
  }
  if (options.json) return printJson(hits);
  const entries = hits.map(({ id, role, at, project, thread, snippet }) => {
    const heading = [id, role, minute(at), project ?? "(no project)", thread].map(oneLine).join("  ");
    return `${heading}\n  ${oneLine(snippet)}`;
  });
  print(entries.join("\n\n") || "Nothing matches. `throughline memory stats` shows what is stored.");
}

export async function forgetMemories(ids: string[], options: Scope & { containing?: string; yes?: boolean }) {
  const { tenant, project, thread, containing } = options;
  const malformed = ids.find((id) => (memoryRow(id) ?? noteRow(id)) === undefined);
  if (malformed !== undefined) {
    throw new Error(
      `"${malformed}" is not a memory's id, such as m42, or a note's, such as n7. To forget a text, use --containing.`,
    );
  }
  if (ids.length > 0 && (project ?? thread ?? containing) !== undefined) {
    throw new Error("Give either ids, or --project, --thread and --containing.");
  }
  await withStore(async (store) => {
    const { unknown, ...scope } = await resolveScope(holdingsOf(store, tenant), { project, thread });
    const selection: Selection = ids.length > 0 ? { ids } : { ...scope, containing };
    const { length: count } = await select(store, tenant, selection);
    const threads = new Set((await findTraces(store, tenant, selection)).map((trace) => trace.thread)).size;
    const doomed = memories(count) + (threads > 0 ? ` and the text elsewhere in ${threads} thread(s)` : "");
    if (ids.length === 0 && count + threads > 0 && !options.yes) {
      if (!isInteractive()) throw new Error(`This would forget ${doomed} for good. Add --yes to go ahead.`);
      if (!(await confirm(`Forget ${doomed} for good?`))) return print("Nothing was forgotten.");
    }
    const forgotten = await forget(store, tenant, selection);
    const traces = describeTraces(await eraseTraces(store, tenant, selection));
    const none = traces.length > 0 ? "No memory matches." : "No memory matches, so nothing was forgotten.";
    print([forgotten > 0 ? `Forgot ${memories(forgotten)}.` : none, ...traces].join("\n"));
  });
}

export async function showStats({ tenant, json }: { tenant: string; json?: boolean }): Promise<void> {
  const stats = await withStore((store, config) => statsReport(store, tenant, config.current().memory.enabled));
  if (json) return printJson(stats);
  const size = (bytes: number) => (bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`);
  print(`Memory is ${stats.enabled ? "on" : "off"}, and holds ${memories(stats.items)} (${size(stats.bytes)}).`);
  if (stats.projects.length === 0) return;
  const table = formatTable(stats.projects, [
    { title: "project", value: (row) => row.project ?? "(no project)" },
    { title: "threads", value: (row) => row.threads, align: "right" },
    { title: "memories", value: (row) => row.items, align: "right" },
    { title: "size", value: (row) => size(row.bytes), align: "right" },
    { title: "oldest", value: (row) => minute(row.oldest) },
    { title: "newest", value: (row) => minute(row.newest) },
  ]);
  print(`\n${table}`);
}

export async function markNoStore(typed: string, { tenant, undo }: { tenant: string; undo?: boolean }) {
  if (typed.trim() === "") throw new Error("Name a thread. `throughline threads list` shows them.");
  const { thread, known } = await withStore(async (store) => {
    const { thread = typed } = await resolveScope(holdingsOf(store, tenant), { thread: typed });
    return { thread, known: await store.setNoStore({ tenant, thread, noStore: !undo }) };
  });
  if (undo) return print(`Thread ${thread} is remembered again, with all the history that its client resends.`);
  print(`Nothing more is remembered from thread ${thread}. \`memory forget --thread\` removes what already was.`);
  if (!known) print("The gateway has not seen a thread with that id. The mark waits for it.");
}
