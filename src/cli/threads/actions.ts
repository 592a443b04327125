import { cancel } from "../../inbox/admit.ts";
import { describeThread, threadView } from "../../inbox/thread-views.ts";
import { forget } from "../../memory/upkeep.ts";
import { withStore } from "../memory/with-store.ts";
import { formatTable, notify, oneLine, print, printJson, tenantColumn } from "../output.ts";
import { age, brief, isRunning, namedThread, THREAD_COLUMNS, threadsStartingWith } from "./choose.ts";

interface Options {
  tenant: string;
  json?: boolean;
}

export async function list({ tenant, limit, json }: Partial<Options> & { limit: number }): Promise<void> {
  const threads = await withStore((store) => store.listThreads({ tenant, withRun: true, limit, offset: 0 }));
  if (json) printJson(threads.map(threadView));
  else if (threads.length === 0) print("There is no thread yet. Start an agent with `throughline run codex`.");
  else print(formatTable(threads, [...tenantColumn(threads), ...THREAD_COLUMNS]));
}

export async function show(name: string, { tenant, json }: Options): Promise<void> {
  const thread = await withStore(async (store) => describeThread(store, await namedThread(store, tenant, name)));
  if (json) return printJson(thread);
  const facts = {
    thread: thread.id,
    state: `${isRunning(thread) ? "running" : "idle"}, last active ${age(thread.updatedAt)} ago`,
    run: thread.runId,
    target: thread.target,
    parent: thread.parent,
    project: thread.project,
    directory: thread.directory,
    prompt: thread.prompt,
    recall: thread.recall ? (thread.noStore ? "on, stores nothing" : "on") : "off",
  };
  for (const [label, value] of Object.entries(facts)) if (value) print(`${label.padEnd(10)} ${oneLine(value)}`);
  if (thread.inbox.length === 0) return;
  const table = formatTable(thread.inbox, [
    { title: "entry", value: (entry) => entry.id },
    { title: "state", value: (entry) => (entry.deferred ? "pending (deferred)" : entry.state) },
    { title: "delivery", value: (entry) => entry.delivery },
    { title: "age", value: (entry) => age(entry.createdAt), align: "right" },
    { title: "text", value: (entry) => brief(entry.text) },
  ]);
  print(`\n${table}`);
}

export async function cancelEntry(name: string, id: string, { tenant }: Options): Promise<void> {
  await withStore(async (store) => cancel(store, await namedThread(store, tenant, name), id, Date.now()));
  print(`${id} is cancelled.`);
}

export async function remove(thread: string, { tenant }: Options): Promise<void> {
  const subAgents = await withStore(async (store) => {
    const named = await namedThread(store, tenant, thread);
    if (named.thread !== thread) throw new Error(`To delete a thread, give its whole id: ${named.thread}`);
    await forget(store, tenant, { thread });
    await store.deleteThread({ tenant, thread, at: Date.now() });
    return threadsStartingWith(store, tenant, `${thread}/`);
  });
  print(`Deleted ${thread}.`);
  if (subAgents.length > 0) notify(`Its sub-agents' threads remain:\n${subAgents.map(({ id }) => id).join("\n")}`);
}
