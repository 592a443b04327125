import { LRUCache } from "lru-cache";
import type { Issuer } from "../conversation/issuer.ts";
import type { Item } from "../conversation/items.ts";
import { amended } from "../memo/amended.ts";
import type { LedgerRow } from "../store/records/threads.ts";
import { reviveItem, type StoredItem, storeItem } from "./stored-item.ts";

/** What the ledger knows of one value: who issued it, and whatever of it the client was not given or will not resend. */
export interface Entry {
  readonly issuer: Issuer;
  /** The value itself, unless it is in the client's own protocol. */
  readonly item?: Item;
  /** On a text or a call: the keys of the reasoning and hosted items that came before it in its reply. */
  readonly before?: readonly string[];
  /** The provider's own ids, where the client got ours. */
  readonly id?: string;
  readonly callId?: string;
  readonly phase?: string;
  readonly signature?: string;
  /** On reasoning that is bound to the history before it: that history's opening. */
  readonly opening?: string;
  /** Readable text that stands for a compaction. */
  readonly summary?: string;
  /** On text that a client joined from several: how long each piece is, white space aside. */
  readonly pieces?: readonly number[];
}

export interface Ledger {
  get(key: string): Entry | undefined;
}

type StoredState = Omit<Entry, "issuer" | "item"> & { readonly item?: StoredItem };

/** Thousands of entries share a few issuers. */
const issuers = new LRUCache<string, Issuer>({ max: 1_000, memoMethod: (json) => JSON.parse(json) });

export function rowOf(key: string, { issuer, item, ...rest }: Entry): LedgerRow {
  const { provider, protocol, destination, model, account, signer } = issuer;
  // Reasoning is always sent from its original bytes, so its seal and text need not be stored a second time.
  const kept = item?.type === "reasoning" ? { ...item, text: [], seal: item.seal && "in wire" } : item;
  const state = JSON.stringify({ ...rest, item: kept && storeItem(kept) } satisfies StoredState);
  return {
    key,
    issuer: JSON.stringify({ provider, protocol, destination, model, account, signer }),
    state: state === "{}" ? null : state,
  };
}

export function entryOf({ issuer, state }: Pick<LedgerRow, "issuer" | "state">): Entry {
  if (state === null) return { issuer: issuers.memo(issuer) };
  const stored: StoredState = JSON.parse(state);
  return amended(stored as Entry, { issuer: issuers.memo(issuer), item: stored.item && reviveItem(stored.item) });
}
