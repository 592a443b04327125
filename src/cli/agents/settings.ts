import { existsSync, readFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";

export type Document = Record<string, unknown>;

/** One key of ours in an agent's settings, at the top or inside one table. */
export interface Setting {
  path: [key: string] | [table: string, key: string];
  value: unknown;
  /** The value leads to the gateway, so it is never one to go back to. */
  leadsToGateway?: boolean;
}

export interface SettingsFormat {
  name: string;
  parse(text: string): unknown;
  /** Changes the text so that it reads as `wanted`, and disturbs as little of it as it can. */
  patch(text: string, wanted: Document): string;
}

export interface SettingsFile {
  path: string;
  exists: boolean;
  text: string;
  document: Document;
}

const BOM = "\ufeff";

export function isDocument(value: unknown): value is Document {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof Date);
}

export function valueAt(document: unknown, path: readonly string[]): unknown {
  return path.reduce((table, key) => (isDocument(table) ? table[key] : undefined), document);
}

export function textAt(document: unknown, path: readonly string[]): string | undefined {
  const value = valueAt(document, path);
  return typeof value === "string" && value !== "" ? value : undefined;
}

/** A copy with one value changed. Undefined removes it. */
export function withValue(document: Document, [key, inner]: Setting["path"], value: unknown): Document {
  if (inner === undefined) {
    const { [key]: _, ...others } = document;
    return value === undefined ? others : { ...document, [key]: value };
  }
  if (value === undefined && valueAt(document, [key, inner]) === undefined) return document;
  const table = document[key] ?? {};
  if (!isDocument(table)) throw new Error(`The setting "${key}" should hold keys and values. Nothing was changed.`);
  return { ...document, [key]: withValue(table, [inner], value) };
}

export function withSettings(document: Document, settings: Setting[]): Document {
  return settings.reduce((next, { path, value }) => withValue(next, path, value), document);
}

/** Compares content alone: parsers differ in the prototypes that they give to tables. */
export function isSame(a: unknown, b: unknown): boolean {
  return isDeepStrictEqual(structuredClone(a), structuredClone(b));
}

export function readSettings(path: string, format: SettingsFormat): SettingsFile {
  if (!existsSync(path)) return { path, exists: false, text: "", document: {} };
  const bytes = readFileSync(path);
  try {
    const text = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
    return { path, exists: true, text, document: parseSettings(text, format) };
  } catch (cause) {
    const reason = cause instanceof Error ? cause.message : cause;
    throw new Error(`${path} is not valid ${format.name}, so it was left alone: ${reason}`, { cause });
  }
}

/** The file's text once it reads as `wanted`. It is parsed again, so that a patcher's slip is never saved. */
export function patchSettings(
  { path, text, document }: SettingsFile,
  format: SettingsFormat,
  wanted: Document,
): string {
  if (isSame(document, wanted)) return text;
  const mark = text.startsWith(BOM) ? BOM : "";
  try {
    const patched = mark + format.patch(text.slice(mark.length), wanted);
    if (!isSame(parseSettings(patched, format), wanted)) throw new Error("other settings would change");
    return patched;
  } catch (cause) {
    const reason = cause instanceof Error ? cause.message : cause;
    throw new Error(`${path} could not be edited safely, so it was left alone: ${reason}`, { cause });
  }
}

function parseSettings(text: string, format: SettingsFormat): Document {
  // `trim` counts a byte order mark as space.
  const document = text.trim() === "" ? {} : format.parse(text.startsWith(BOM) ? text.slice(1) : text);
  if (!isDocument(document)) throw new Error("it should hold keys and values");
  return document;
}

/** The keys that differ, down to the depth at which our settings sit. An undefined value is a removal. */
export function differences(before: Document, after: Document): Setting[] {
  const changedKeys = (a: Document, b: Document) =>
    Object.keys({ ...a, ...b }).filter((key) => !isSame(a[key], b[key]));
  return changedKeys(before, after).flatMap((key): Setting[] => {
    const [old, next] = [before[key], after[key]];
    if (!isDocument(old) || !isDocument(next)) return [{ path: [key], value: next }];
    return changedKeys(old, next).map((inner) => ({ path: [key, inner], value: next[inner] }));
  });
}
