import type { Config } from "../config/schema.ts";
import { FailureError, invalidRequest } from "../conversation/failure.ts";
import type { MemorySearch } from "../store/operations/memory-search.ts";
import type { Store } from "../store/store.ts";
import { BYTES_PER_TOKEN, briefFor } from "./brief.ts";
import { handOffOf, workToHandOver } from "./hand-off.ts";
import { clip } from "./lines.ts";

// What the API and the CLI's `--json` both answer.

export async function searchReport(store: Store, search: MemorySearch) {
  const hits = await store.searchMemories(search);
  return { hits: hits.map(({ previous, next, ...hit }) => hit) };
}

export async function statsReport(store: Store, tenant: string, enabled: boolean) {
  const projects = await store.memoryStats({ tenant });
  const sum = (field: "items" | "bytes") => projects.reduce((total, project) => total + project[field], 0);
  return { enabled, items: sum("items"), bytes: sum("bytes"), projects };
}

/** The brief that a new thread of the project would get. `enabled` says whether it does get it. */
export async function briefReport(
  store: Store,
  memory: { enabled: boolean; brief: boolean },
  place: { tenant: string; project: string },
) {
  const { text } = await briefFor(store, { ...place, thread: "" });
  return {
    enabled: memory.enabled && memory.brief,
    tokens: Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN),
    text,
  };
}

export interface HandOffReport {
  readonly thread: string;
  /** The start of its first message. */
  readonly task: string | null;
  /** What a new thread would be given. */
  readonly text: string;
}

/** `from` is a thread's id, the start of one, or `last` for the project's latest thread. */
export async function handOffReport(
  store: Store,
  config: Config,
  asked: { tenant: string; project: string; from: string },
): Promise<HandOffReport> {
  const { tenant, project, from } = asked;
  const [thread, ...others] =
    from === "last"
      ? (await store.recentThreads({ scope: { tenant, project }, limit: 1 })).map((recent) => recent.thread)
      : await store.threadsNamed({ tenant, prefix: from });
  if (others.length > 0)
    throw invalidRequest(`Several threads start with "${from}": ${[thread, ...others].join(", ")}.`);
  if (thread === undefined) {
    const missing = from === "last" ? `no thread of ${project}` : `no thread "${from}"`;
    const remedy = config.memory.enabled
      ? "`throughline memory import` adds the agents' own transcripts."
      : "It is off: run `throughline memory on`, and try again.";
    throw new FailureError({ kind: "not_found", message: `Memory holds ${missing}. ${remedy}` });
  }
  const chain = await workToHandOver(store, config, { tenant, thread }, project);
  const task = chain.at(-1)?.said.find((step) => !step.relayed)?.text;
  return { thread, task: task === undefined ? null : clip(task, 300), text: handOffOf(chain).text };
}
