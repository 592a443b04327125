import { EncodedText, RawJson } from "../conversation/text.ts";
import { Json } from "../wire/json.ts";
import { JsonText, type Writable, type WritableObject } from "../wire/json-write.ts";

/** An object's members, whether it is still bytes or not. Undefined for any other value. */
export function membersOf(value: Writable | undefined): WritableObject | undefined {
  if (value instanceof RawJson) {
    const json = Json.parse(value);
    return json.kind === "object" ? Object.fromEntries(json.members()) : undefined;
  }
  if (typeof value !== "object" || value === null || value instanceof EncodedText || value instanceof JsonText)
    return undefined;
  return Array.isArray(value) ? undefined : (value as WritableObject);
}

/** A small value in plain form, whether it is still bytes or not. */
export function plain(value: Writable | undefined): unknown {
  if (value instanceof EncodedText) return String(value);
  return value instanceof RawJson ? JSON.parse(value.toString()) : value;
}

/** A list's elements, whether it is still bytes or not. Undefined for any other value. */
export function elementsOf(value: Writable | undefined): readonly Writable[] | undefined {
  if (!(value instanceof RawJson)) return Array.isArray(value) ? value : undefined;
  const json = Json.parse(value);
  return json.kind === "array" ? json.list() : undefined;
}
