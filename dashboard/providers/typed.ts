import { Problem } from "../api.ts";
import { t } from "../text/index.ts";

// What people type into the forms, read as they meant it. Whatever is ambiguous becomes a problem at its field.

const SEPARATORS = /[\s,;，；、→]+/;

export const words = (text: string): string[] => text.split(SEPARATORS).filter(Boolean);

/** A name of dots cannot be part of an address. */
export function readName(name: string, taken: readonly string[], form = /^\S{1,200}$/, rule = t.typed.name): string {
  if (!form.test(name) || /^\.\.?$/.test(name)) throw new Problem(rule, "name");
  if (taken.includes(name)) throw new Problem(t.common.nameTaken(name), "name");
  return name;
}

/** `1,000` could be a thousand or one. */
export function readDollars(text: string, field: string): number {
  const amount = /^(?:US)?\$? ?(\d*\.\d+|\d+(?:,\d{1,2})?) ?(?:\$|USD)?$/i.exec(text.normalize("NFKC"))?.[1];
  if (amount === undefined) throw new Problem(t.typed.dollars, field);
  return Number(amount.replace(",", "."));
}

/** Keys are often copied with their scheme or their quotes. */
export function readKeys(text: string, field: string): string[] {
  const keys = text
    .split(/[,;，；]/)
    .map((key) =>
      key
        .trim()
        .replace(/^(["'])(.*)\1$/, "$2")
        .replace(/^(authorization: *)?bearer +/i, ""),
    )
    .filter(Boolean);
  if (keys.some((key) => !/^[\x21-\x7e]+$/.test(key) || /^(null|undefined|bearer)$/i.test(key))) {
    throw new Problem(t.typed.key, field);
  }
  return keys;
}

export function readUrl(text: string, field: string): string {
  const url = /^https?:\/\/\S+$/i.test(text) && URL.canParse(text) ? new URL(text) : undefined;
  if (text.startsWith("$") || (url && !url.username && !url.password)) return text;
  throw new Problem(t.typed.url, field);
}

export function readHeaders(text: string, field: string): Record<string, string> {
  const headers = new Map<string, [string, string]>();
  for (const line of text.split("\n").filter((line) => line.trim())) {
    const [, name, value] = /^([\w!#$%&'*+.^`|~-]+) *[:：] *([\x21-\x7e][\x20-\x7e]*)$/.exec(line.trim()) ?? [];
    if (!name || !value || headers.has(name.toLowerCase())) throw new Problem(t.typed.header, field);
    headers.set(name.toLowerCase(), [name, value]);
  }
  return Object.fromEntries(headers.values());
}

/** The gateway names a mistake by its path in the config. `fieldOf` knows which field shows the key at that path. */
export function atField(fieldOf: (path: string) => string | undefined) {
  return (error: Problem): never => {
    const [, path = "", message = ""] =
      /^((?:providers|combos|aliases|routes|projects)\.\S+): (.*)$/.exec(error.message) ?? [];
    const field = path && fieldOf(path);
    throw field ? new Problem(message, field) : error;
  };
}
