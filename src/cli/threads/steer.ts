import { setTimeout as sleep } from "node:timers/promises";
import { admit, entryView, postingSchema } from "../../inbox/admit.ts";
import { requireThread } from "../../inbox/thread-views.ts";
import type { InboxEntry, ThreadKey } from "../../store/records/threads.ts";
import type { Store } from "../../store/store.ts";
import { withStore } from "../memory/with-store.ts";
import { notify, print, printJson } from "../output.ts";
import { isRunning, namedThread, threadHere } from "./choose.ts";

const POLL_MS = 200;

interface Options {
  tenant: string;
  queue?: boolean;
  run?: string;
  id?: string;
  wait?: boolean;
  json?: boolean;
}

/** It writes to the store, not to a gateway, so it works whichever node has the agent, and while none is up. */
export async function steer(name: string | undefined, text: string | undefined, options: Options): Promise<void> {
  if (text === undefined) throw new Error('Give the message, in quotes: throughline steer "use the staging database"');
  await withStore(async (store) => {
    const { tenant } = options;
    if (name === undefined && (await store.getThread({ tenant, thread: text }))) {
      throw new Error(`That is a thread's id. Give the message after it, in quotes.`);
    }
    const key = await (name === undefined ? threadHere(store, tenant) : namedThread(store, tenant, name));
    const thread = await requireThread(store, key);
    const runId = options.run === "current" ? thread.runId : options.run;
    const { data, error } = postingSchema.safeParse({
      id: options.id,
      text,
      runId,
      delivery: options.queue ? "queue" : "steer",
    });
    if (error) throw new Error(`--id and --run ${error.issues[0]?.message}.`);

    let { entry } = await admit(store, key, data, Date.now());
    if (options.wait && entry.state === "pending") {
      notify(`${entry.id} is in the inbox of ${key.thread}. Waiting for the model to read it.`);
      entry = await settled(store, key, entry.id);
    }
    const view = entryView(entry, thread);
    if (options.json) printJson({ thread: key.thread, ...view });
    else print(`${entry.id} is ${entry.state} in ${key.thread}. ${outlook(view, isRunning(thread))}`.trim());
    if (entry.state === "cancelled") process.exitCode = 1;
  });
}

function outlook({ state, deferred, delivery }: ReturnType<typeof entryView>, running: boolean): string {
  if (state !== "pending") return "";
  if (deferred) return "Its run is over, so it goes in ahead of the next prompt.";
  if (!running) return "The agent is idle, and gets it in its next run.";
  return delivery === "queue"
    ? "The model reads it when it would otherwise stop."
    : "The model reads it at its next call.";
}

async function settled(store: Store, key: ThreadKey, id: string): Promise<InboxEntry> {
  for (;;) {
    await sleep(POLL_MS);
    const entry = (await store.listEntries(key)).find((entry) => entry.id === id);
    if (entry === undefined) throw new Error("The thread was deleted.");
    if (entry.state !== "pending") return entry;
  }
}
