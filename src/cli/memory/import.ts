import { hasErrorCode } from "../../config/write-file.ts";
import {
  findTranscripts,
  type ImportOptions,
  importTranscript,
  transcriptFolders,
  UnreadableTranscript,
} from "../../memory/transcripts/import.ts";
import { oldestKept } from "../../memory/upkeep.ts";
import { notify, print, printJson } from "../output.ts";
import { withStore } from "./with-store.ts";

const PROGRESS_MS = 2_000;

export async function importTranscripts(
  paths: string[],
  options: { tenant: string; project?: string; json?: boolean },
) {
  const { tenant, project, json } = options;
  if (project?.trim() === "") throw new Error("--project must not be empty.");
  const files = await filesIn(paths.length > 0 ? paths : transcriptFolders(process.env));
  await withStore(async (store, config) => {
    const { memory, projects } = config.current();
    const now = Date.now();
    const total = await importAll(files, { store, tenant, project, projects, now, notBefore: oldestKept(memory, now) });
    if (total.unreadable > 0) process.exitCode = 1;
    if (json) return printJson(total);
    print(`Transcripts read: ${total.files}. Memories stored: ${total.stored}.`);
    if (total.skipped > 0) print(`Already stored, forgotten or marked no-store: ${total.skipped}.`);
    if (total.tooOld > 0) print(`Older than memory.maxAgeDays (${memory.maxAgeDays}): ${total.tooOld}.`);
    if (!memory.enabled) print("Memory is off. `throughline memory on` lets models recall these.");
  });
}

async function filesIn(paths: readonly string[]): Promise<string[]> {
  const found = paths.map((path) =>
    findTranscripts(path).catch((error) => {
      throw hasErrorCode(error, "ENOENT") ? new Error(`${path} does not exist.`) : error;
    }),
  );
  const files = [...new Set((await Promise.all(found)).flat())];
  if (files.length > 0) return files;
  const places = paths.join(", ") || "the folders of Codex and Claude Code";
  throw new Error(`There are no transcripts (.jsonl files) in ${places}.`);
}

async function importAll(files: readonly string[], options: ImportOptions) {
  const total = { files: 0, unreadable: 0, stored: 0, skipped: 0, tooOld: 0, damagedLines: 0 };
  const progress = setInterval(() => {
    notify(`${total.files + total.unreadable} of ${files.length} transcripts, ${total.stored} memories so far`);
  }, PROGRESS_MS).unref();
  for (const file of files) {
    try {
      const counts = await importTranscript(file, options);
      total.files += 1;
      for (const key of ["stored", "skipped", "tooOld"] as const) total[key] += counts[key];
      total.damagedLines += counts.damagedLines.length;
      const [first, ...more] = counts.damagedLines;
      const others = more.length > 0 ? `, as were ${more.length} more` : "";
      if (first !== undefined) notify(`${file}: line ${first} is not a JSON object and was left out${others}.`);
    } catch (error) {
      if (!(error instanceof UnreadableTranscript)) throw error;
      total.unreadable += 1;
      notify(`${file} was not imported: ${error.message}.`);
    }
  }
  clearInterval(progress);
  return total;
}
