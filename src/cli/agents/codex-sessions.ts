import { createReadStream, existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { textAt } from "./settings.ts";

export interface CodexSession {
  id: string;
  /** The provider that it began with. Codex lists it under that one alone, and resumes it with no other. */
  provider: string;
  folder?: string;
  updatedAt: number;
}

/** Reads the first line of each of Codex's session files, which describes the session. */
export async function listCodexSessions(codexHome: string): Promise<CodexSession[]> {
  const folder = join(codexHome, "sessions");
  if (!existsSync(folder)) return [];
  const sessions: CodexSession[] = [];
  for (const name of readdirSync(folder, { recursive: true, encoding: "utf8" }).sort()) {
    const header = name.endsWith(".jsonl") ? await readHeader(join(folder, name)) : undefined;
    const id = textAt(header, ["payload", "id"]);
    if (!id) continue;
    sessions.push({
      id,
      provider: textAt(header, ["payload", "model_provider"]) ?? "openai",
      folder: textAt(header, ["payload", "cwd"]),
      updatedAt: statSync(join(folder, name), { throwIfNoEntry: false })?.mtimeMs ?? 0,
    });
  }
  return sessions;
}

async function readHeader(path: string): Promise<unknown> {
  const input = createReadStream(path);
  try {
    for await (const line of createInterface({ input })) return JSON.parse(line);
  } catch {
    // A file that cannot be read is no session that Codex could list.
  } finally {
    input.destroy();
  }
  return undefined;
}
