// What the clients and the upstream say to each other. Markers in it let the upstream check a request without parsing it.
import { createHash } from "node:crypto";

export const MARK = {
  /** Then a serial number and `VALUE_BODY`. */
  value: "Zq9x",
  outputStart: "@@out:",
  outputEnd: "@@end",
  steer: "@@steer",
} as const;

export const SERIAL_LENGTH = 12;
export const VALUE_BODY = createHash("shake256", { outputLength: 888 }).update("reasoning").digest("base64");
export const TOOL = "shell";
export const ARGUMENTS = JSON.stringify({ command: "sed -n '1,120p' src/parser.ts" });
export const THOUGHT = "The parser is the next file to read.";
const DELTAS = 200;

const WORDS = ["The", " parser", " reads", " each", " naïve", " token", " →", " then", " `emit`", ".\n"];
const LINES = [
  (n: number) => `export function handle${n}(request: Request, limit = ${n % 97}): Result {`,
  (n: number) => `  const name${n} = request.headers["x-name-${n % 13}"] ?? "anonymous";`,
  (n: number) => `  if (limit > ${n % 31} && !/^\\w+$/.test(name${n})) throw new Error(\`bad name: \${name${n}}\`);`,
  (n: number) => `  for (const entry of entries.slice(${n % 7})) total += entry.size * weights[entry.kind];`,
  (n: number) => (n % 4 === 0 ? "  // Größe prüfen: 上限を超えたら止める ✓" : "  // Checked against the limit first."),
  (n: number) => `\treturn { ok: true, total, path: "src/module${n % 53}/index.ts" };`,
  () => "}\n",
];

let serials = 0;

/** Unique among all processes of one run. */
export function nextSerial(): string {
  return (process.pid % 0x10000).toString(16).padStart(4, "0") + (serials++).toString(16).padStart(8, "0");
}

/** Stands for `encrypted_content`, a signature or `reasoning_content`. */
export const reasoningValue = (serial: string): string => MARK.value + serial + VALUE_BODY;

export function sourceText(length: number, seed = serials++): string {
  let text = "";
  for (let line = 0; text.length < length; line++) text += `${LINES[line % LINES.length]?.(seed + line)}\n`;
  return text.slice(0, length);
}

export const toolOutput = (length: number): string => `${MARK.outputStart}\n${sourceText(length)}${MARK.outputEnd}`;

/** What the upstream found in a request. */
export interface Receipt {
  readonly values: number;
  readonly outputs: number;
  readonly steers: number;
  readonly recall: boolean;
  /** Of the last tool output. */
  readonly checksum: string;
}

export const checksumOf = (text: string): string => createHash("sha1").update(text).digest("hex").slice(0, 8);

const STOCK_DELTAS = Array.from({ length: DELTAS - 1 }, (_, at) => WORDS[at % WORDS.length] as string);
export const STOCK_TEXT = STOCK_DELTAS.join("");

/** A reply's text opens with the receipt, so the client checks both directions at once. */
export function deltasOf({ values, outputs, steers, recall, checksum }: Receipt): string[] {
  return [`[${values} ${outputs} ${steers} ${+recall} ${checksum}] `, ...STOCK_DELTAS];
}

/** Undefined unless the text is whole. */
export function receiptIn(text: string): Receipt | undefined {
  const [, values, outputs, steers, recall, checksum = "", rest] =
    /^\[(\d+) (\d+) (\d+) ([01]) (\w+)\] (.*)$/s.exec(text) ?? [];
  if (rest !== STOCK_TEXT) return undefined;
  return { values: Number(values), outputs: Number(outputs), steers: Number(steers), recall: recall === "1", checksum };
}
