import { text as readText } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { type entryView, InboxRefusal, postingSchema } from "../../inbox/admit.ts";
import type { ThreadView } from "../../inbox/thread-views.ts";
import { notify, print, printJson } from "../output.ts";
import { namedThread, threadHere, threadsStartingWith } from "./choose.ts";
import { type Threads, withThreads } from "./client.ts";

const POLL_MS = 200;
const IN_QUOTES = 'Give the message in quotes: throughline steer "use the staging database"';

type Entry = ReturnType<typeof entryView>;

interface Options {
  tenant?: string;
  queue?: boolean;
  run?: string;
  id?: string;
  wait?: boolean;
  json?: boolean;
}

export async function steer(words: string[], options: Options): Promise<void> {
  const [name, message] = words.length === 1 ? [undefined, ...words] : words;
  if (message === undefined || words.length > 2) throw new Error(IN_QUOTES);
  // Trimming also takes the BOM that a file from Windows may begin with.
  const text = message === "-" ? (await readText(process.stdin)).trim() : message;
  await withThreads(options.tenant, async (threads) => {
    const thread = await addressee(threads, name, text);
    const runId = options.run === "current" ? thread.runId : options.run;
    const { data, error } = postingSchema.safeParse({
      id: options.id,
      text,
      runId,
      delivery: options.queue ? "queue" : "steer",
    });
    if (error) throw new Error(`--id and --run ${error.issues[0]?.message}.`);

    let entry = await threads.call<Entry>("POST", [thread.id, "inbox"], data);
    if (options.wait && entry.state === "pending") {
      notify(`${entry.id} is pending in ${thread.id}. ${outlook(entry, thread)} Waiting.`);
      entry = await settled(threads, thread.id, entry.id);
    }
    if (options.json) printJson({ thread: thread.id, ...entry });
    else print(`${entry.id} is ${entry.state} in ${thread.id}. ${outlook(entry, thread)}`.trim());
    if (entry.state === "cancelled") process.exitCode = 1;
  });
}

async function addressee(threads: Threads, name: string | undefined, text: string): Promise<ThreadView> {
  if (name !== undefined) {
    return namedThread(threads, name).catch((error) => {
      throw error instanceof InboxRefusal && /^\p{L}+$/u.test(name)
        ? new Error(`${error.message} ${IN_QUOTES}`)
        : error;
    });
  }
  // A word such as "face" is more likely a message than the start of an id.
  const isStart = /^\S*\d\S*$/.test(text) && (await threadsStartingWith(threads, text)).length > 0;
  // Only a single word is looked up, since it goes into a URL, which a proxy may log.
  if (isStart || (/^\S+$/.test(text) && (await threads.find(text)))) {
    throw new Error("That is a thread's id. Give the message after it, in quotes.");
  }
  return threadHere(threads);
}

function outlook({ state, deferred, delivery }: Entry, thread: ThreadView): string {
  if (state !== "pending") return "";
  if (deferred) return "Its run is over, so it goes in ahead of the next prompt.";
  if (!thread.running) return "The agent is idle, and gets it in its next run.";
  return delivery === "queue"
    ? "The model reads it when it would otherwise stop."
    : "The model reads it at its next call.";
}

async function settled(threads: Threads, thread: string, id: string): Promise<Entry> {
  for (;;) {
    await sleep(POLL_MS);
    const entry = (await threads.find(thread))?.inbox.find((entry) => entry.id === id);
    if (entry === undefined) throw new Error("The thread was deleted.");
    if (entry.state !== "pending") return entry;
  }
}
