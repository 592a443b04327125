import { LRUCache } from "lru-cache";
import type { Config } from "../config/schema.ts";
import type { Joined } from "../continuity/threads.ts";
import { isFromModel } from "../conversation/items.ts";
import type { ModelRequest } from "../conversation/request.ts";
import { RawJson } from "../conversation/text.ts";
import { type FunctionTool, isCallable } from "../conversation/tools.ts";
import { memoize } from "../memo/memoize.ts";
import { itemsWithTools } from "../protocols/declared-tools.ts";
import type { ThreadRecord } from "../store/records/threads.ts";
import { FIRST_RELEASE_TOOLS } from "./first-release.ts";
import { GATEWAY_TOOLS } from "./index.ts";

// Definitions open every request, so a change to one byte would void a thread's prompt cache and its thinking. A thread
// therefore stores those that it began with.

interface StoredTool {
  readonly name: string;
  readonly description: string;
  readonly strict?: boolean;
  /** JSON text. */
  readonly schema?: string;
}

/** The tools of a thread that begins now, as it stores them. */
export const toolsForNewThread = memoize((config: Config): Pick<ThreadRecord, "tools" | "recall"> => {
  const stored = GATEWAY_TOOLS.filter((tool) => tool.isOffered(config)).map(
    ({ definition: { name, description = "", strict, schema } }): StoredTool => ({
      name,
      description: String(description),
      strict,
      schema: schema && String(schema),
    }),
  );
  return { tools: stored.length === 0 ? null : JSON.stringify(stored), recall: config.memory.enabled };
});

/** Encoders memoize their work by the identity of a list, so the same tools must give the same list on every turn. */
const lists = new LRUCache<string, readonly FunctionTool[]>({ max: 64 });

/** The gateway tools that go into one request. A client's own tool of the same name takes the place of ours. */
export function toolsFor({ transaction, run }: Joined, request: ModelRequest): readonly FunctionTool[] | undefined {
  const { tools, recall } = transaction.state.record;
  const stored = tools ?? (recall ? FIRST_RELEASE_TOOLS : null);
  // A side request on the thread's own history needs the thread's own tools, or its thinking and its cache are void.
  if (stored === null || (run === undefined && !(offersTools(request) && request.items.some(isFromModel)))) {
    return undefined;
  }
  const all = lists.get(stored) ?? keep(stored, revive(stored));
  const clientTools = [request.tools, ...itemsWithTools(request.items).map((item) => item.tools ?? [])];
  const isTaken = ({ name }: FunctionTool) =>
    clientTools.some((list) => list.some((tool) => isCallable(tool) && tool.name === name));
  const free = all.filter((tool) => !isTaken(tool));
  if (free.length === all.length) return all;
  const key = `${free.map(({ name }) => name)} of ${stored}`;
  return free.length === 0 ? undefined : (lists.get(key) ?? keep(key, free));
}

/** Whether the client has tools of its own to run. One that takes them away for a summary may leave a provider's search on. */
export function offersTools({ tools, items }: ModelRequest): boolean {
  return tools.some(isCallable) || items.some((item) => item.type === "tools");
}

function keep(key: string, list: readonly FunctionTool[]): readonly FunctionTool[] {
  lists.set(key, list);
  return list;
}

function revive(stored: string): FunctionTool[] {
  const tools: StoredTool[] = JSON.parse(stored);
  return tools.map(({ schema, ...tool }) => ({
    kind: "function",
    ...tool,
    schema: schema === undefined ? undefined : RawJson.of(schema),
  }));
}
