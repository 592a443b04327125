import { text as readText } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { admit, entryView, InboxRefusal, postingSchema } from "../../inbox/admit.ts";
import { requireThread } from "../../inbox/thread-views.ts";
import type { InboxEntry, ThreadKey } from "../../store/records/threads.ts";
import type { Store } from "../../store/store.ts";
import { withStore } from "../memory/with-store.ts";
import { notify, print, printJson } from "../output.ts";
import { isRunning, namedThread, threadHere, threadsStartingWith } from "./choose.ts";

const POLL_MS = 200;
const IN_QUOTES = 'Give the message in quotes: throughline steer "use the staging database"';

interface Options {
  tenant: string;
  queue?: boolean;
  run?: string;
  id?: string;
  wait?: boolean;
  json?: boolean;
}

/** It writes to the store, not to a gateway, so it works whichever node has the agent, and while none is up. */
export async function steer(words: string[], options: Options): Promise<void> {
  const [name, message] = words.length === 1 ? [undefined, ...words] : words;
  if (message === undefined || words.length > 2) throw new Error(IN_QUOTES);
  // Trimming also takes the BOM that a file from Windows may begin with.
  const text = message === "-" ? (await readText(process.stdin)).trim() : message;
  await withStore(async (store) => {
    const key = await addressee(store, options.tenant, name, text);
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
      notify(
        `${entry.id} is pending in ${key.thread}. ${outlook(entryView(entry, thread), isRunning(thread))} Waiting.`,
      );
      entry = await settled(store, key, entry.id);
    }
    const view = entryView(entry, thread);
    if (options.json) printJson({ thread: key.thread, ...view });
    else print(`${entry.id} is ${entry.state} in ${key.thread}. ${outlook(view, isRunning(thread))}`.trim());
    if (entry.state === "cancelled") process.exitCode = 1;
  });
}

async function addressee(store: Store, tenant: string, name: string | undefined, text: string): Promise<ThreadKey> {
  if (name !== undefined) {
    return namedThread(store, tenant, name).catch((error) => {
      throw error instanceof InboxRefusal && /^\p{L}+$/u.test(name)
        ? new Error(`${error.message} ${IN_QUOTES}`)
        : error;
    });
  }
  // A word such as "face" is more likely a message than the start of an id.
  const isStart = /^\S*\d\S*$/.test(text) && (await threadsStartingWith(store, tenant, text)).length > 0;
  if (isStart || (!text.includes("\0") && (await store.getThread({ tenant, thread: text })))) {
    throw new Error("That is a thread's id. Give the message after it, in quotes.");
  }
  return threadHere(store, tenant);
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
