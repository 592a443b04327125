import { stripVTControlCharacters } from "node:util";
import { type ColumnStyle, layOut } from "./table.ts";

export interface Column<Row> extends ColumnStyle {
  value(row: Row): string | number | null | undefined;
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
  process.stdout.write(`${printableJson(JSON.stringify(value, null, 2))}\n`);
}

/** The same JSON, made unable to command the terminal. `JSON.stringify` escapes only the controls below U+0020. */
export function printableJson(json: string): string {
  const escaped = (control: string) => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return json.replace(CONTROLS, (control) => ("\n\r\t".includes(control) ? control : escaped(control)));
}

export function printListing<Row>(rows: readonly Row[], { columns, empty, json }: Listing<Row>): void {
  if (json) printJson(rows);
  else print(rows.length === 0 ? empty : formatTable(rows, columns));
}

/** Shown once a row is not the default tenant's: other commands then need `--tenant` to find it. */
export function tenantColumn<Row extends { tenant: string }>(rows: readonly Row[]): Column<Row>[] {
  return rows.some(({ tenant }) => tenant !== "default") ? [{ title: "tenant", value: ({ tenant }) => tenant }] : [];
}

/** Fitted to the terminal. Into a pipe or a file, nothing is cut unless `COLUMNS` asks for it. */
export function formatTable<Row>(rows: readonly Row[], columns: Column<Row>[]): string {
  const cellsOf = ({ value }: Column<Row>) => rows.map((row) => oneLine(String(value(row) ?? "-")));
  const width = process.stdout.columns || Number(process.env.COLUMNS) || Number.POSITIVE_INFINITY;
  return layOut(
    columns.map((column) => ({ ...column, cells: cellsOf(column) })),
    width,
  );
}
