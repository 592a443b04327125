import { stripVTControlCharacters } from "node:util";

export interface Column<Row> {
  title: string;
  value(row: Row): string | number | null | undefined;
  align?: "right";
}

export interface Listing<Row> {
  columns: Column<Row>[];
  /** Shown in place of an empty table: what to do next. */
  empty: string;
  /** The command's `--json` flag. */
  json?: boolean;
}

/** Control characters, and the overrides that make a terminal show text in another order than it has. */
const CONTROLS = /[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;
const DOUBLE_WIDTH =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{Emoji_Presentation}\u3000-\u303f\uff01-\uff60]/gu;

/** Text from a user, a model or a provider, made unable to command the terminal. Line breaks and tabs stay. */
export function printable(text: string): string {
  return stripVTControlCharacters(text).replace(CONTROLS, (control) => ("\n\t".includes(control) ? control : ""));
}

export function oneLine(text: string): string {
  return printable(text).replace(/\s+/g, " ").trim();
}

/** A command's result, on standard output. */
export function print(text: string): void {
  process.stdout.write(`${printable(text)}\n`);
}

/** Progress and warnings go to standard error, so that the result can be piped. */
export function notify(text: string): void {
  process.stderr.write(`throughline: ${printable(text)}\n`);
}

export function printJson(value: unknown): void {
  const escaped = (control: string) => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`;
  // JSON.stringify escapes only the controls below U+0020.
  const text = JSON.stringify(value, null, 2).replace(CONTROLS, (c) => (c === "\n" ? c : escaped(c)));
  process.stdout.write(`${text}\n`);
}

export function printListing<Row>(rows: readonly Row[], { columns, empty, json }: Listing<Row>): void {
  if (json) printJson(rows);
  else print(rows.length === 0 ? empty : formatTable(rows, columns));
}

/** Shown once a row is not the default tenant's: other commands then need `--tenant` to find it. */
export function tenantColumn<Row extends { tenant: string }>(rows: readonly Row[]): Column<Row>[] {
  return rows.some(({ tenant }) => tenant !== "default") ? [{ title: "tenant", value: ({ tenant }) => tenant }] : [];
}

export function formatTable<Row>(rows: readonly Row[], columns: Column<Row>[]): string {
  const padded = columns.map(({ title, value, align }) => {
    const cells = [title.toUpperCase(), ...rows.map((row) => oneLine(String(value(row) ?? "-")))];
    const width = cells.reduce((widest, cell) => Math.max(widest, displayWidth(cell)), 0);
    return cells.map((cell) => {
      const gap = " ".repeat(width - displayWidth(cell));
      return align === "right" ? gap + cell : cell + gap;
    });
  });
  const line = (index: number) => padded.map((cells) => cells[index]).join("  ");
  return Array.from({ length: rows.length + 1 }, (_, index) => line(index).trimEnd()).join("\n");
}

function displayWidth(text: string): number {
  return [...text.replace(/\p{M}/gu, "")].length + (text.match(DOUBLE_WIDTH)?.length ?? 0);
}
