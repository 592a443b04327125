import {
  createScanner,
  findNodeAtLocation,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from "jsonc-parser";
import { ConfigError, describeMistake, type Mistake } from "./mistakes.ts";

const BOM = "\uFEFF";
const RESERVED_KEY = "__proto__";

/** Sets the value at a path of keys. An undefined value removes the key. */
export interface Change {
  readonly path: readonly string[];
  readonly value?: unknown;
}

/** The text of a config, parsed. */
export interface ConfigDocument {
  readonly value: unknown;
  /** Puts the file's name and the line in front. */
  describe(mistake: Mistake): string;
}

/** JSON with comments and trailing commas. A text with no value in it is an empty config. */
export function parseDocument(source: string, name: string): ConfigDocument {
  const text = source.startsWith(BOM) ? source.slice(1) : source;
  if (text.includes("\0")) throw new ConfigError(`${name} is not UTF-8 text. Save it as UTF-8.`);
  const place = (offset: number) => `${name}, line ${text.slice(0, offset).split(/\r\n?|\n/).length}`;
  const errors: ParseError[] = [];
  const root = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  if (errors[0]) {
    const cause = printParseErrorCode(errors[0].error).replace(/\B[A-Z]/g, " $&");
    throw new ConfigError(`${place(errors[0].offset)}: ${cause.toLowerCase()}`);
  }
  const lost = root && lostKey(root);
  if (lost) {
    const cause = lost.value === RESERVED_KEY ? "cannot be a key" : "is given twice";
    throw new ConfigError(`${place(lost.offset)}: "${lost.value}" ${cause}`);
  }

  return {
    value: root ? getNodeValue(root) : {},
    describe(mistake) {
      let node: Node | undefined;
      for (let depth = mistake.path.length; root && !node && depth > 0; depth--) {
        node = findNodeAtLocation(root, mistake.path.slice(0, depth));
      }
      return `${node ? place(node.offset) : name}: ${describeMistake(mistake)}`;
    },
  };
}

/** Everything else keeps its bytes: comments, order, indentation and line ends. */
export function editDocument(source: string, changes: readonly Change[]): string {
  const bom = source.startsWith(BOM) ? BOM : "";
  let text = source.slice(bom.length);
  if (changes.length === 0) return source;
  const eol = text.includes("\r\n") ? "\r\n" : "\n";
  if (parseTree(text) === undefined && changes.some(({ value }) => value !== undefined))
    text = `${text.trim() && text.trimEnd() + eol}{}${eol}`;
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  for (const { path, value } of changes) {
    text = value === undefined ? remove(text, path) : set(text, path, value, { eol, indent });
  }
  return bom + text;
}

/** A key that reading would silently drop. */
function lostKey(node: Node): Node | undefined {
  const seen = new Set<unknown>([RESERVED_KEY]);
  for (const child of node.children ?? []) {
    const key = node.type === "object" ? child.children?.[0] : undefined;
    if (key && seen.has(key.value)) return key;
    seen.add(key?.value);
    const deeper = lostKey(child);
    if (deeper) return deeper;
  }
  return undefined;
}

// jsonc-parser's own `modify` deletes the comments around a removed key, and moves one that follows the last key.

function set(text: string, path: readonly string[], value: unknown, style: { eol: string; indent: string }): string {
  const node = nodeAt(text, path);
  const print = (printed: unknown, margin: string) =>
    JSON.stringify(printed, null, style.indent).replaceAll("\n", style.eol + margin);
  if (node) return splice(text, node.offset, endOf(node), print(value, marginAt(text, node.offset)));

  const key = path.at(-1) ?? "";
  const parent = nodeAt(text, path.slice(0, -1));
  if (parent?.type !== "object") return set(text, path.slice(0, -1), { [key]: value }, style);
  const last = parent.children?.at(-1);
  const close = endOf(parent) - 1;
  const outer = marginAt(text, parent.offset);
  const inner = outer + style.indent;
  const trailing = last !== undefined && commaAfter(text, last) !== undefined;
  const member = `${JSON.stringify(key)}: ${print(value, inner)}${trailing ? "," : ""}`;
  const added = splice(
    text,
    text.slice(0, close).trimEnd().length,
    close,
    style.eol + inner + member + style.eol + outer,
  );
  return last && !trailing ? splice(added, endOf(last), endOf(last), ",") : added;
}

function remove(text: string, path: readonly string[]): string {
  const member = nodeAt(text, path)?.parent;
  if (member === undefined) return text;
  const siblings = member.parent?.children ?? [];
  const previous = siblings[siblings.indexOf(member) - 1];
  const own = commaAfter(text, member);
  const before = own === undefined && previous ? commaAfter(text, previous) : undefined;

  let rest = own === undefined ? text : splice(text, own, own + 1, "");
  const lead = /(\r?\n)?[ \t]*$/.exec(text.slice(0, member.offset))?.[0] ?? "";
  const endsLine = /^[ \t]*\r?\n/.test(rest.slice(endOf(member)));
  rest = splice(rest, member.offset - (endsLine ? lead.length : 0), endOf(member), "");
  return before === undefined ? rest : splice(rest, before, before + 1, "");
}

function nodeAt(text: string, path: readonly string[]): Node | undefined {
  const root = parseTree(text);
  return root && findNodeAtLocation(root, [...path]);
}

function commaAfter(text: string, node: Node): number | undefined {
  const scanner = createScanner(text, true);
  scanner.setPosition(endOf(node));
  scanner.scan();
  return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined;
}

function marginAt(text: string, offset: number): string {
  return /^[ \t]*/.exec(text.slice(text.lastIndexOf("\n", offset) + 1))?.[0] ?? "";
}

function endOf(node: Node): number {
  return node.offset + node.length;
}

function splice(text: string, start: number, end: number, inserted: string): string {
  return text.slice(0, start) + inserted + text.slice(end);
}
