import { FailureError } from "../../conversation/failure.ts";
import { RawJson } from "../../conversation/text.ts";
import { memoizeWith } from "../../memo/memoize.ts";
import type { Body } from "../../wire/body.ts";
import { digest } from "../../wire/digest.ts";
import { Json } from "../../wire/json.ts";
import { patchJson, writeJson } from "../../wire/json-write.ts";
import type { Services } from "../services.ts";

export const RESPONSE_LIFETIME_MS = 30 * 86_400_000;

type Parts = Pick<Services, "store" | "now">;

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

/** Of the input, only what follows the longest part that the thread has stored before is written. */
export async function saveResponse({ store, now }: Parts, { input, response, ...where }: Answered): Promise<void> {
  const id = response.get("id")?.string();
  if (!isStorableId(id)) return;
  const keys: string[] = [];
  for (const entry of input) keys.push(keyAfter(entry, keys.at(-1) ?? ""));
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

export async function loadHistory(parts: Parts, tenant: string, id: string) {
  const stored = isStorableId(id)
    ? await parts.store.readResponseHistory({ tenant, id, ...unexpired(parts) })
    : undefined;
  if (stored === undefined) return undefined;
  const input = stored.input.flatMap((items) => Json.parse(items, "input").list());
  return { thread: stored.thread, input, output: stored.output.map((item) => Json.parse(item, "output")) };
}

/** Output items by id. Where a provider has used an id twice, the later item counts. */
export async function loadItems(parts: Parts, tenant: string, ids: readonly string[]) {
  const rows = await parts.store.readResponseItems({ tenant, ids, ...unexpired(parts) });
  return new Map(rows.map(({ id, thread, item }) => [id, { thread, item: Json.parse(item, "input") }]));
}

/** A compatible server may repeat an id, and a chain that names it would go on from another conversation. */
export async function isStored({ store }: Parts, tenant: string, id: string): Promise<boolean> {
  return isStorableId(id) && (await store.getResponse({ tenant, id, since: 0 })) !== undefined;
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
