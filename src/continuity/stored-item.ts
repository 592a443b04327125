import type { Item, Protocol } from "../conversation/items.ts";
import { RawJson } from "../conversation/text.ts";
import { amended } from "../memo/amended.ts";

/** An item as plain JSON. Its `wire` is kept as text, so that it goes back byte for byte. */
export interface StoredItem {
  readonly wire?: { readonly protocol: Protocol; readonly json: string };
}

export function storeItem(item: Item): StoredItem {
  const { wire } = item;
  return { ...item, wire: wire && { protocol: wire.protocol, json: wire.json.toString() } };
}

export function reviveItem(stored: StoredItem): Item {
  const { wire } = stored;
  return amended(stored as Item, { wire: wire && { protocol: wire.protocol, json: RawJson.lasting(wire.json) } });
}
