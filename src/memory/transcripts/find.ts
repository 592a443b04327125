import { stat } from "node:fs/promises";
import { basename } from "node:path";
import { findTranscripts, originOf, transcriptFolders } from "./import.ts";

export interface Transcript {
  readonly path: string;
  readonly thread: string;
}

/** How many of the newest transcripts are opened to find one of a project. */
const MOST_OPENED = 50;

async function allTranscripts(env: NodeJS.ProcessEnv): Promise<string[]> {
  return (await Promise.all(transcriptFolders(env).map(findTranscripts))).flat();
}

/** The one transcript whose thread's id starts with `prefix`. Both clients put that id in the file's name. */
export async function transcriptOf(env: NodeJS.ProcessEnv, prefix: string): Promise<Transcript | undefined> {
  const found: Transcript[] = [];
  for (const path of (await allTranscripts(env))
    .filter((one) => basename(one).includes(prefix))
    .slice(0, MOST_OPENED)) {
    const { thread, agent } = (await originOf(path)) ?? {};
    if (thread?.startsWith(prefix) && agent === undefined) found.push({ path, thread });
  }
  return found.length === 1 ? found[0] : undefined;
}

/** The project's transcript that was written to last, if that was after `since`. */
export async function latestTranscript(
  env: NodeJS.ProcessEnv,
  isInProject: (folder: string) => boolean,
  since: number,
) {
  const writtenAt = (path: string) =>
    stat(path).then(
      ({ mtimeMs }) => ({ path, at: mtimeMs }),
      () => ({ path, at: 0 }),
    );
  const files = (await Promise.all((await allTranscripts(env)).map(writtenAt))).filter(({ at }) => at > since);
  for (const { path } of files.sort((a, b) => b.at - a.at).slice(0, MOST_OPENED)) {
    const { thread, agent, workingDirectory } = (await originOf(path)) ?? {};
    if (thread && agent === undefined && workingDirectory && isInProject(workingDirectory)) {
      return { path, thread } satisfies Transcript;
    }
  }
  return undefined;
}
