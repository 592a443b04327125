import { FailureError } from "../../conversation/failure.ts";
import { joined } from "../../memo/lists.ts";
import { anywhere, NO_KEY, sectionPass } from "../../memo/sections.ts";
import { itemType } from "../../protocols/responses/decode-items.ts";
import type { Json } from "../../wire/json.ts";
import { historyKeys, isStorableId, loadItems, loadNamesakes, type Parts, type StoredItem } from "./stored.ts";

/** How many entries back the input of a referred item's response may end: the rest of that output lies in between. */
const NEARBY = 64;

export interface Referrer {
  readonly tenant: string;
  /** The entries that come before the request's own. */
  readonly past: readonly Json[];
  /** The thread that the request says it belongs to. */
  thread(): string | undefined;
}

const referencesIn = sectionPass(anywhere, (section: readonly Json[]) =>
  section.flatMap((entry) => referenceIn(entry) ?? []),
);

/** `thread` is set if any was found. A reference that is not found stays, for the decoder to refuse. */
export async function resolveReferences(
  parts: Parts,
  referrer: Referrer,
  entries: readonly Json[],
): Promise<{ history: readonly Json[]; thread: string | undefined }> {
  const ids = joined(referencesIn(entries, NO_KEY));
  if (ids.length === 0) return { history: entries, thread: undefined };
  const { unique, repeated } = await loadItems(parts, referrer.tenant, ids);
  const history = [...referrer.past];
  const keys: string[] = [];
  let thread: string | undefined;
  for (const entry of entries) {
    const id = referenceIn(entry) ?? "";
    const stored = repeated.has(id)
      ? await chooseNamesake(parts, referrer, id, historyKeys(history, keys).slice(-NEARBY))
      : unique.get(id);
    history.push(stored?.item ?? entry);
    thread = stored?.thread ?? thread;
  }
  return { history: history.slice(referrer.past.length), thread };
}

/**
 * Some servers give every reply's message the same id. The item that is meant answered the history before the
 * reference. If the client has edited that, its thread may still settle it. A guess could show it another conversation.
 */
async function chooseNamesake(parts: Parts, referrer: Referrer, id: string, keys: string[]): Promise<StoredItem> {
  const thread = referrer.thread();
  const found = await loadNamesakes(parts, { tenant: referrer.tenant, id, histories: keys, thread });
  const own = found.filter((item) => item.thread === thread);
  const pool = own.length > 0 ? own : found;
  const answered = keys.findLast((key) => pool.some(({ history }) => history === key));
  const fitting = answered === undefined ? pool : pool.filter(({ history }) => history === answered);
  const [newest] = fitting;
  // Within one thread, the same history answered twice is a retry, and the client went on from the later answer.
  const isRival = (other: StoredItem) =>
    String(other.item) !== String(newest?.item) && (answered === undefined || other.thread !== newest?.thread);
  if (newest !== undefined && !fitting.some(isRival)) return newest;
  throw new FailureError({
    kind: "invalid_request",
    param: "input",
    message: `The provider has given the id '${id}' to several items. Send the item itself in place of the reference.`,
  });
}

/** Reasoning that has an id and nothing to verify is a reference too. */
function referenceIn(entry: Json): string | undefined {
  const type = itemType(entry);
  const refers = type === "item_reference" || (type === "reasoning" && entry.get("encrypted_content") === undefined);
  const id = refers ? entry.get("id")?.string() : undefined;
  return id !== undefined && isStorableId(id) ? id : undefined;
}
