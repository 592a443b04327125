import { createReadStream, existsSync } from "node:fs";
import { readdir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { Readable } from "node:stream";
import { projectAt } from "../../config/projects.ts";
import type { Config } from "../../config/schema.ts";
import type { Capture } from "../../store/operations/memory-capture.ts";
import type { NewMemory } from "../../store/records/memory.ts";
import { asFields, asString, parseJson } from "../../wire/unknown.ts";
import { memoriesOf } from "../capture.ts";
import { claudeCode } from "./claude-code.ts";
import { codex } from "./codex.ts";
import type { Entry } from "./format.ts";

const FORMATS = [codex, claudeCode];
/** Small enough that a running gateway's commits never wait long behind it. */
const BATCH = 100;

export interface ImportOptions {
  readonly store: { importMemories(capture: Capture): Promise<number> };
  readonly tenant: string;
  /** Replaces the working directory that a transcript states. */
  readonly project?: string | undefined;
  /** Their rules decide which project a working directory belongs to. */
  readonly projects?: Config["projects"];
  readonly now: number;
  /** What was said before this would be pruned at once, and is left out. */
  readonly notBefore: number;
}

export interface ImportCounts {
  stored: number;
  /** Already stored, forgotten, or in a no-store thread. */
  skipped: number;
  tooOld: number;
  /** Their numbers. A client that was killed leaves half a line. */
  damagedLines: number[];
}

/** The file is at fault, not the store, so an import can go on with the next. */
export class UnreadableTranscript extends Error {}

/** The clients' transcript folders that exist here. */
export function transcriptFolders(env: NodeJS.ProcessEnv): string[] {
  return FORMATS.flatMap((format) => format.folders(env)).filter((folder) => existsSync(folder));
}

/** The file itself, or every transcript under a folder. */
export async function findTranscripts(path: string): Promise<string[]> {
  if (!(await stat(path)).isDirectory()) return [path];
  const names = await readdir(path, { recursive: true });
  return names
    .filter((name) => /\.jsonl(\.zst)?$/.test(name))
    .sort()
    .map((name) => join(path, name));
}

/** Stores a transcript as live capture would have, so that doing it again, or after live capture, adds nothing. */
export async function importTranscript(path: string, options: ImportOptions): Promise<ImportCounts> {
  const counts: ImportCounts = { stored: 0, skipped: 0, tooOld: 0, damagedLines: [] };
  const pending: NewMemory[] = [];
  let origin: Entry["origin"];

  async function flush(): Promise<void> {
    if (!origin?.thread) return;
    const thread = origin.agent ? `${origin.thread}/${origin.agent}` : origin.thread;
    const { projects = [] } = options;
    const project =
      options.project ?? (origin.workingDirectory ? projectAt({ projects }, origin.workingDirectory) : null);
    const memories = pending.splice(0);
    const stored = await options.store.importMemories({
      tenant: options.tenant,
      project,
      thread,
      at: options.now,
      memories,
    });
    counts.stored += stored;
    counts.skipped += memories.length - stored;
  }

  const readers = FORMATS.map((format) => format.reader());
  let number = 0;
  for await (const text of linesOf(path)) {
    number += 1;
    if (text === "") continue;
    const line = asFields(parseJson(text));
    if (line === undefined) {
      counts.damagedLines.push(number);
      continue;
    }
    const entries = readers.map((read) => read(line));
    origin ??= entries.find((entry) => entry.origin?.thread)?.origin;
    const at = Math.min(Date.parse(asString(line.timestamp) ?? "") || options.now, options.now);
    const memories = entries.flatMap((entry) => entry.items).flatMap(memoriesOf);
    if (at < options.notBefore) counts.tooOld += memories.length;
    else for (const memory of memories) pending.push({ ...memory, at });
    if (pending.length >= BATCH) await flush();
  }
  await flush();
  if (!origin && (pending.length > 0 || counts.damagedLines.length > 0)) {
    throw new UnreadableTranscript("no line of it is a JSON object that names a Codex or Claude Code session");
  }
  return counts;
}

/** Whose transcript a file is. Undefined if it is none, or cannot be read. */
export async function originOf(path: string): Promise<Entry["origin"]> {
  const readers = FORMATS.map((format) => format.reader());
  try {
    for await (const text of linesOf(path)) {
      const line = asFields(parseJson(text)) ?? {};
      const found = readers.map((read) => read(line).origin).find((origin) => origin?.thread);
      if (found) return found;
    }
  } catch (error) {
    if (!(error instanceof UnreadableTranscript)) throw error;
  }
  return undefined;
}

/** Not `readline`, which also breaks at U+2028, a character that JSON leaves unescaped. */
async function* linesOf(path: string): AsyncGenerator<string> {
  let unfinished = "";
  try {
    for await (const chunk of (await open(path)).setEncoding("utf8")) {
      const [first, ...rest]: string[] = chunk.split("\n");
      const lines = [unfinished + first, ...rest];
      unfinished = lines.pop() ?? "";
      yield* lines.map((line) => line.trim());
    }
  } catch (cause) {
    throw new UnreadableTranscript(cause instanceof Error ? cause.message : String(cause), { cause });
  }
  if (unfinished.trim()) yield unfinished.trim();
}

/** Codex compresses its older transcripts. */
async function open(path: string): Promise<Readable> {
  if (!path.endsWith(".zst")) return createReadStream(path);
  const { decompress } = await import("fzstd");
  return Readable.from([decompress(await readFile(path))], { objectMode: false });
}
