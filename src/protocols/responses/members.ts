import { EncodedText, RawJson } from "../../conversation/text.ts";
import { Json } from "../../wire/json.ts";
import { type Writable, type WritableObject, writeJson } from "../../wire/json-write.ts";

/** Up to this size, a second copy of an item costs less than writing it anew on every turn. */
const SMALL_BYTES = 2048;

/** An object's members, whether it is still bytes or not. Undefined for any other value. */
export function membersOf(value: Writable | undefined): WritableObject | undefined {
  if (value instanceof RawJson) {
    const json = Json.parse(value);
    return json.kind === "object" ? Object.fromEntries(json.members()) : undefined;
  }
  if (typeof value !== "object" || value === null || value instanceof EncodedText) return undefined;
  return Array.isArray(value) ? undefined : (value as WritableObject);
}

/** A small value in plain form, whether it is still bytes or not. */
export function plain(value: Writable | undefined): unknown {
  return value instanceof RawJson ? JSON.parse(value.toString()) : value;
}

/** The form in which to remember an item: bytes if it is small, else a tree that points at its long text. */
export function settle(item: WritableObject): RawJson | WritableObject {
  const bytes = writeJson(item);
  return bytes.size <= SMALL_BYTES ? bytes : item;
}
