import { parse } from "smol-toml";
import { type Document, differences, isDocument, isSame, type Setting } from "./settings.ts";

// Patching libraries hand each comment to a neighbouring key, and delete it with that key. This edits whole
// statements, and every other one keeps its bytes.

interface Statement {
  /** With its line end. A value may span several lines. */
  text: string;
  kind: "header" | "pair" | "filler";
  /** From the root of the document. Empty for a comment or a blank line. */
  path: string[];
  inRoot: boolean;
}

export function parseToml(text: string): Document {
  return parse(text, { integersAsBigInt: "asNeeded" });
}

/** Changes valid TOML so that it reads as `wanted`. */
export function editToml(source: string, wanted: Document): string {
  const eol = source.includes("\r\n") ? "\r\n" : "\n";
  const isUnended = source !== "" && !source.endsWith("\n");
  let text = isUnended ? source + eol : source;
  for (const change of differences(parseToml(source), wanted)) text = apply(split(text), change, wanted, eol);
  // A table with no header of its own goes with its last child.
  for (const { path, value } of differences(parseToml(text), wanted)) {
    if (isSame(value, {})) text += tables(path, {}, eol);
  }
  return isUnended ? text.replace(/\r?\n$/, "") : text;
}

/** JSON spells strings, numbers and booleans as TOML does, but for the delete character, which TOML wants escaped. */
export function inlineToml(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(inlineToml).join(", ")}]`;
  if (typeof value === "bigint") return String(value);
  if (value instanceof Date) return value.toISOString();
  if (!isDocument(value)) return JSON.stringify(value).replaceAll("\x7f", "\\u007f");
  const pairs = Object.entries(value).map(([key, inner]) => pair(key, inner));
  return `{ ${pairs.join(", ")} }`;
}

function apply(statements: Statement[], { path, value }: Setting, wanted: Document, eol: string): string {
  const [top, inner] = path;
  const whole = statements.find(({ inRoot, path, text }) => inRoot && path[0] === top && !/^[^=]*\./.test(text));
  if (whole && wanted[top] !== undefined) {
    return statements.map((each) => (each === whole ? withNewValue(each.text, wanted[top]) : each.text)).join("");
  }

  const isOurs = (statement?: Statement) => path.every((key, depth) => statement?.path[depth] === key);
  const kept = statements.filter((statement, at) => {
    const next = statements[at + 1];
    return !isOurs(statement) && !(statement.text.trim() === "" && next?.kind === "header" && isOurs(next));
  });
  const texts = kept.map(({ text }) => text);
  const header = kept.findIndex(({ kind, path }) => kind === "header" && path.length === 1 && path[0] === top);
  if (isDocument(value)) texts.push(tables(path, value, eol));
  else if (value !== undefined && header >= 0 && inner !== undefined)
    texts.splice(header + 1, 0, pair(inner, value) + eol);
  else if (value !== undefined) {
    // A line such as `#:schema` must stay the first.
    const last = kept.findLastIndex(({ inRoot, text }, at) => inRoot || (at === 0 && text.startsWith("#:")));
    texts.splice(last + 1, 0, `${path.map(spell).join(".")} = ${inlineToml(value)}${eol}`);
  }
  return texts.join("");
}

/** A statement is the fewest lines that parse by themselves. */
function split(text: string): Statement[] {
  const statements: Statement[] = [];
  let table: string[] | undefined;
  let pending = "";
  for (const line of text.split(/(?<=\n)/)) {
    pending += line;
    const document = tryParse(pending);
    if (document === undefined) continue;
    const keys = leadingKeys(document);
    const kind = keys.length === 0 ? "filler" : pending.trimStart().startsWith("[") ? "header" : "pair";
    if (kind === "header") table = keys;
    const path = kind === "pair" ? [...(table ?? []), ...keys] : keys;
    statements.push({ text: pending, kind, path, inRoot: kind === "pair" && table === undefined });
    pending = "";
  }
  return statements;
}

function leadingKeys(value: unknown): string[] {
  const [first] = isDocument(value) ? Object.entries(value) : [];
  return first ? [first[0], ...leadingKeys(first[1])] : [];
}

/** What follows the value stays. A `#` begins a comment if the text before it is a whole statement. */
function withNewValue(text: string, value: unknown): string {
  const comment = [...text.matchAll(/#/g)].find(({ index }) => tryParse(text.slice(0, index)) !== undefined);
  const end = text.slice(0, comment?.index).trimEnd().length;
  return `${/^[^=]*=[ \t]*/.exec(text)?.[0]}${inlineToml(value)}${text.slice(end)}`;
}

function tables(path: string[], table: Document, eol: string): string {
  const entries = Object.entries(table);
  if (path.length === 1 && entries.length > 0 && entries.every(([, value]) => isDocument(value))) {
    return entries.map(([key, value]) => tables([...path, key], value as Document, eol)).join("");
  }
  const lines = ["", `[${path.map(spell).join(".")}]`, ...entries.map(([key, value]) => pair(key, value))];
  return lines.join(eol) + eol;
}

function pair(key: string, value: unknown): string {
  return `${spell(key)} = ${inlineToml(value)}`;
}

function spell(key: string): string {
  return /^[\w-]+$/.test(key) ? key : inlineToml(key);
}

function tryParse(text: string): Document | undefined {
  try {
    return parseToml(text);
  } catch {
    return undefined;
  }
}
