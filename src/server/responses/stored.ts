import { FailureError } from "../../conversation/failure.ts";
import { RawJson } from "../../conversation/text.ts";
import { memoizeWith } from "../../memo/memoize.ts";
import type { NamesakeQuery } from "../../store/operations/responses.ts";
import type { Body } from "../../wire/body.ts";
import { digest } from "../../wire/digest.ts";
import { Json } from "../../wire/json.ts";
import { patchJson, writeJson } from "../../wire/json-write.ts";
import { LIMITS } from "../../wire/limits.ts";
import type { Services } from "../services.ts";

export const RESPONSE_LIFETIME_MS = 30 * 86_400_000;

export type Parts = Pick<Services, "store" | "now">;

export interface Answered {
  readonly tenant: string;
  readonly thread: string;
  readonly epoch: string;
  readonly input: readonly Json[];
  readonly response: Json;
}

/** Any other id is nobody's, and may hold characters that a database refuses. */
export const isStorableId = (id: string | undefined): id is string => id !== undefined && /^[!-~]{1,512}$/.test(id);

/** As in OpenAI's API, a response is stored unless the client says otherwise. */
export const wantsStoring = (body: Body): boolean => body.get("store")?.boolean() ?? true;

const unexpired = ({ now }: Parts) => ({ since: now() - RESPONSE_LIFETIME_MS });

/** A digest of a history up to and including this entry. */
const keyAfter = memoizeWith((entry: Json, before: string) => digest(before + entry.toString()));

/** The digest at each entry. `known` has those of the first entries, and is extended. */
export function historyKeys(history: readonly Json[], known: string[] = []): string[] {
  for (const entry of history.slice(known.length)) known.push(keyAfter(entry, known.at(-1) ?? ""));
  return known;
}

/** Of the input, only what follows the longest part that the thread has stored before is written. */
export async function saveResponse({ store, now }: Parts, { input, response, ...where }: Answered): Promise<void> {
  const id = response.get("id")?.string();
  if (!isStorableId(id)) return;
  const keys = historyKeys(input);
  const output = response
    .need("output")
    .list()
    .map((item) => ({ id: idOf(item), item: item.toString() }));
  const body = patchJson(response, { output: [], store: true }).toString();
  const row = { ...where, id, at: now(), body, output, history: keys.at(-1) ?? null };
  const saveFrom = (from: number) => {
    const items = writeJson(input.slice(from)).toString();
    return store.saveResponse({
      ...row,
      segment: from < input.length ? { parent: keys[from - 1] ?? null, items } : undefined,
    });
  };
  const known = new Set(await store.knownSegments({ tenant: where.tenant, thread: where.thread, keys }));
  if ((await saveFrom(keys.findLastIndex((key) => known.has(key)) + 1)) === "stale") await saveFrom(0);
}

function idOf(item: Json): string | null {
  const id = item.get("id")?.string();
  return isStorableId(id) ? id : null;
}

/** `admit` gets the history's size in bytes before any of it is read, and may throw. */
export async function loadHistory(parts: Parts, tenant: string, id: string, admit: (bytes: number) => void) {
  if (!isStorableId(id)) return undefined;
  const key = { tenant, id, ...unexpired(parts) };
  admit(await parts.store.measureResponseHistory(key));
  const stored = await parts.store.readResponseHistory(key);
  if (stored === undefined) return undefined;
  const input = stored.input.flatMap((items) => Json.parse(items, "input").list(LIMITS.history));
  return { thread: stored.thread, input, output: stored.output.map((item) => Json.parse(item, "output")) };
}

export interface StoredItem {
  readonly thread: string;
  readonly item: Json;
}

/** Output items by id, and the ids that a provider has given to more than one. */
export async function loadItems(parts: Parts, tenant: string, ids: readonly string[]) {
  const unique = new Map<string, StoredItem>();
  const repeated = new Set<string>();
  for (const { id, thread, item } of await parts.store.readResponseItems({ tenant, ids, ...unexpired(parts) })) {
    if (item === null) repeated.add(id);
    else unique.set(id, { thread, item: Json.parse(item, "input") });
  }
  return { unique, repeated };
}

export async function loadNamesakes(parts: Parts, query: NamesakeQuery) {
  const rows = await parts.store.readNamesakes({ ...query, ...unexpired(parts) });
  return rows.map((row) => ({ ...row, item: Json.parse(row.item, "input") }));
}

/**
 * A compatible server may repeat an id, and a chain that names it would go on from another conversation. So the first
 * reply to bring an id claims it, on every node, and a later one goes out under an id of ours.
 */
export async function claimId({ store, now }: Parts, tenant: string, id: string): Promise<boolean> {
  return isStorableId(id) && store.claimResponseId({ tenant, id, at: now() });
}

export async function readResponse(parts: Parts, tenant: string, id: string): Promise<string> {
  const stored = isStorableId(id) ? await parts.store.getResponse({ tenant, id, ...unexpired(parts) }) : undefined;
  if (stored === undefined) throw notFound(id);
  return patchJson(RawJson.of(stored.body), { output: stored.output.map((item) => RawJson.of(item)) }).toString();
}

export async function deleteResponse(parts: Parts, tenant: string, id: string): Promise<void> {
  if (!(isStorableId(id) && (await parts.store.deleteResponse({ tenant, id, ...unexpired(parts) }))))
    throw notFound(id);
}

function notFound(id: string): FailureError {
  return new FailureError({ kind: "not_found", message: `Response with id '${id}' not found.` });
}
