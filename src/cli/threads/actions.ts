import type { ThreadDescription } from "../../inbox/thread-views.ts";
import { describeMove, describeWait } from "../../observe/moves.ts";
import { byIdOrStart } from "../ids.ts";
import { formatTable, notify, oneLine, print, printJson, tenantColumn } from "../output.ts";
import { age, brief, namedThread, THREAD_COLUMNS, threadsStartingWith } from "./choose.ts";
import { withThreads } from "./client.ts";

interface Options {
  tenant?: string;
  json?: boolean;
}

export async function list({ tenant, limit, json }: Options & { limit: number }): Promise<void> {
  const threads = await withThreads(tenant, (threads) => threads.list({ tenant, limit }));
  if (json) printJson(threads);
  else if (threads.length === 0) print("There is no thread yet. Start an agent with `throughline run codex`.");
  else print(formatTable(threads, [...tenantColumn(threads), ...THREAD_COLUMNS]));
}

export async function show(name: string, { tenant, json }: Options): Promise<void> {
  const thread = await withThreads(tenant, (threads) => namedThread(threads, name));
  if (json) return printJson(thread);
  const facts = {
    thread: thread.id,
    state: thread.waiting
      ? describeWait(thread.waiting, Date.now())
      : `${thread.state}, last active ${age(thread.updatedAt)} ago`,
    run: thread.runId,
    target: thread.target,
    "moved to": thread.movedTo,
    parent: thread.parent,
    project: thread.project,
    directory: thread.directory,
    prompt: thread.prompt,
    recall: thread.recall ? (thread.noStore ? "on, stores nothing" : "on") : "off",
  };
  for (const [label, value] of Object.entries(facts)) if (value) print(`${label.padEnd(10)} ${oneLine(value)}`);
  if (thread.moves.length > 0) print(`\n${thread.moves.map((move) => describeMove(move, Date.now())).join("\n")}`);
  if (thread.inbox.length === 0) return;
  const table = formatTable(thread.inbox, [
    { title: "entry", value: (entry) => entry.id, fit: "id" },
    { title: "state", value: (entry) => (entry.deferred ? "pending (deferred)" : entry.state), fit: "wrap" },
    { title: "delivery", value: (entry) => entry.delivery },
    { title: "age", value: (entry) => age(entry.createdAt), align: "right" },
    { title: "text", value: (entry) => brief(entry.text) },
  ]);
  print(`\n${table}`);
}

export async function move(name: string, model: string | undefined, { tenant, undo }: Options & { undo?: boolean }) {
  if ((model === undefined) !== Boolean(undo)) throw new Error("Give either a model, or --undo.");
  const { id, movedTo } = await withThreads(tenant, async (threads) => {
    const steps = [(await namedThread(threads, name)).id, "move"];
    return threads.call<ThreadDescription>(undo ? "DELETE" : "POST", steps, undo ? undefined : { model });
  });
  if (movedTo === null) return print(`${id} goes by the model that its agent asks for.`);
  print(`${id} goes to ${movedTo} from its next request, until you pick another model in the agent.`);
}

export async function cancelEntry(name: string, entry: string, { tenant }: Options): Promise<void> {
  await withThreads(tenant, async (threads) => {
    const thread = await namedThread(threads, name);
    const id = byIdOrStart(thread.inbox, entry, "entries")?.id;
    if (id === undefined) throw new Error(`The thread's inbox has no entry ${JSON.stringify(entry)}.`);
    await threads.call("DELETE", [thread.id, "inbox", id]);
    print(`${id} is cancelled.`);
  });
}

export async function remove(thread: string, { tenant }: Options): Promise<void> {
  const subAgents = await withThreads(tenant, async (threads) => {
    const { id } = await namedThread(threads, thread);
    if (id !== thread) throw new Error(`To delete a thread, give its whole id: ${id}`);
    await threads.call("DELETE", [id]);
    return threadsStartingWith(threads, `${id}/`);
  });
  print(`Deleted ${thread}.`);
  if (subAgents.length > 0) notify(`Its sub-agents' threads remain:\n${subAgents.map(({ id }) => id).join("\n")}`);
}
