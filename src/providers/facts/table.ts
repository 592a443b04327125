import { EFFORTS, type Effort } from "../../conversation/request.ts";
import { FIGURES } from "./figures.ts";

/** US dollars per million tokens. */
export interface Rates {
  readonly input: number;
  readonly output: number;
  readonly cacheRead?: number;
  readonly cacheWrite?: number;
}

export interface Row {
  readonly id: string;
  readonly contextWindow: number;
  readonly maxOutputTokens?: number;
  readonly images: boolean;
  readonly reasoning: boolean;
  readonly efforts?: readonly Effort[];
  /** Each applies to a prompt of more than `above` tokens. Cheapest first, and empty if no price is known. */
  readonly prices: readonly (Rates & { readonly above: number })[];
}

/** Where a reseller's model is looked for, since its own catalogue is not in the table. */
const MAKERS = [
  "openai",
  "anthropic",
  "google",
  "deepseek",
  "moonshotai",
  "x-ai",
  "zai",
  "minimax",
  "mistral",
  "xiaomi",
  "qwen",
];

const parsed = new Map<string, readonly Row[]>();

/** A catalogue is read when it is first needed, so a gateway pays only for the vendors that it uses. */
export function rowsOf(catalogue: string): readonly Row[] {
  const rows = parsed.get(catalogue) ?? FIGURES[catalogue]?.trim().split("\n").map(readRow) ?? [];
  parsed.set(catalogue, rows);
  return rows;
}

/** The model's own row, under whichever spelling: `us.anthropic.claude-opus-5-5-v1:0` is `claude-opus-5-5`. */
export function findRow(catalogue: string, id: string): Row | undefined {
  const name = plainName(id);
  const rows = candidates(catalogue);
  return rows.find((row) => row.id === id) ?? rows.find((row) => plainName(row.id) === name);
}

/**
 * The newest model of the same line that is older than this one: `claude-opus-5-5` for `claude-opus-5-6`, but never a
 * Sonnet, another size, or a later model, whose window an older one may not have.
 */
export function findRelative(catalogue: string, id: string): Row | undefined {
  const wanted = lineageOf(id);
  if (wanted === undefined) return undefined;
  let nearest: { row: Row; version: number } | undefined;
  for (const row of candidates(catalogue)) {
    const { line, version = 0 } = lineageOf(row.id) ?? {};
    if (line === wanted.line && version < wanted.version && version > (nearest?.version ?? 0))
      nearest = { row, version };
  }
  return nearest?.row;
}

function candidates(catalogue: string): readonly Row[] {
  return Object.hasOwn(FIGURES, catalogue) ? rowsOf(catalogue) : MAKERS.flatMap(rowsOf);
}

/** Without the maker's or the region's prefix, a date, a revision, or Claude Code's `[1m]`. */
function plainName(id: string): string {
  return id
    .toLowerCase()
    .replace(/^.*\//, "")
    .replace(/^([a-z-]+\.)+(?=[a-z])/, "")
    .replace(/\[1m\]$/, "")
    .replace(/(-v\d)?:\d$|-v1$/, "")
    .replace(/[-@](20\d{6}|20\d\d-\d\d-\d\d)$/, "")
    .replace(/(\d)[.p](\d)/g, "$1-$2");
}

/** `gpt-6.2-sol` is version 6.2 of the line `gpt-#-sol`. A size such as `27b` or a date is no version. */
function lineageOf(id: string): { line: string; version: number } | undefined {
  const name = plainName(id).replace(/-preview$/, "");
  const found = /(?<!\d)(\d{1,2})(?:-(\d{1,2}))?(?![\da-z])/.exec(name);
  if (found === null) return undefined;
  return { line: name.replace(found[0], "#"), version: Number(found[1]) * 100 + Number(found[2] ?? 0) };
}

function readRow(line: string): Row {
  const [id = "", window, output, reads, efforts = "?", ...prices] = line.split(" ");
  const levels = efforts.split(",");
  return {
    id,
    contextWindow: Number(window),
    maxOutputTokens: Number(output) || undefined,
    images: reads === "images",
    reasoning: efforts !== "-",
    efforts: efforts === "?" ? undefined : EFFORTS.filter((effort) => levels.includes(effort)),
    prices: prices.map(readPrice),
  };
}

function readPrice(text: string): Row["prices"][number] {
  const [rates = "", above = "-1"] = text.split(":").reverse();
  const [input = 0, output = 0, cacheRead, cacheWrite] = rates.split("/").map(Number);
  return { above: Number(above), input, output, cacheRead, cacheWrite };
}
