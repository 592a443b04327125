import { Json } from "./json.ts";
import { LIMITS } from "./limits.ts";

/** Lenient readers for a provider's parsed frames, where a field of the wrong type counts as absent. */

export type Fields = Readonly<Record<string, unknown>>;

export function asFields(value: unknown): Fields | undefined {
  return typeof value === "object" && value !== null && !Array.isArray(value) ? (value as Fields) : undefined;
}

export function asString(value: unknown): string | undefined {
  return typeof value === "string" ? value : undefined;
}

export function asNumber(value: unknown): number | undefined {
  return typeof value === "number" && Number.isFinite(value) ? value : undefined;
}

export function asList(value: unknown): readonly unknown[] {
  return Array.isArray(value) ? value : [];
}

/** Undefined if the text is not JSON, or has too many values: JSON inside a string has not been counted yet. */
export function parseJson(text: string): unknown {
  try {
    if (text.length > 2 * LIMITS.values) Json.parse(text);
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
