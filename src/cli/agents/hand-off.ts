import { projectAt } from "../../config/projects.ts";
import type { HandOffReport } from "../../memory/reports.ts";
import { latestTranscript, transcriptOf } from "../../memory/transcripts/find.ts";
import { importTranscript, UnreadableTranscript } from "../../memory/transcripts/import.ts";
import { oldestKept } from "../../memory/upkeep.ts";
import { projectNamed } from "../memory/project.ts";
import { withStore } from "../memory/with-store.ts";
import { notify, oneLine } from "../output.ts";
import type { Reached } from "./reach.ts";

/** Resolves `--from` to a thread's id, or fails before any agent starts. */
export async function threadToTakeOver({ api, own, standing }: Reached, typed: string): Promise<string> {
  const from = typed.trim();
  if (from === "") throw new Error("--from needs a thread's id, or the word last.");
  const project = projectNamed();
  if (own) await catchUp(standing.tenant, project, from);
  const { thread, task } = await api.get<HandOffReport>("/api/memory/hand-off", { from, project });
  const about = task === null ? "" : ` ("${oneLine(task).slice(0, 80).toWellFormed()}")`;
  notify(`Taking over thread ${oneLine(thread)}${about}. The agent gets it with your first message, such as "go on".`);
  return thread;
}

/**
 * A request that met a limit stored nothing, so the old agent's last result and the user's last words are only in its own
 * transcript. This adds what that holds beyond the thread's last memory.
 */
function catchUp(tenant: string, project: string, from: string): Promise<void> {
  return withStore(async (store, config) => {
    const { memory, projects } = config.current();
    if (!memory.enabled) return;
    const [last] = await store.recentThreads({ scope: { tenant, project }, limit: 1 });
    const found = await (from === "last"
      ? latestTranscript(process.env, (folder) => projectAt({ projects }, folder) === project, last?.at ?? 0)
      : transcriptOf(process.env, from));
    if (found === undefined) return;
    const [known] = await store.recentThreads({ scope: { tenant, thread: found.thread }, limit: 1 });
    const now = Date.now();
    const options = { store, tenant, now, projects, project: known?.project ?? undefined };
    await importTranscript(found.path, { ...options, notBefore: known?.at ?? oldestKept(memory, now) }).catch(
      (error) => {
        if (!(error instanceof UnreadableTranscript)) throw error;
        notify(`${found.path} could not be read, so the very last step may be missing: ${error.message}.`);
      },
    );
  });
}
