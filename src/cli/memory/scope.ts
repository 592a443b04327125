import { realpathSync } from "node:fs";
import { basename } from "node:path";
import { byIdOrStart } from "../ids.ts";
import { findNamed } from "../threads/choose.ts";
import type { Threads } from "../threads/client.ts";
import { projectNamed } from "./project.ts";

const SHOWN_PROJECTS = 10;
/** How far back the start of an imported thread's id is looked for. */
export const RECENT_THREADS = 100;

/** What a store or a connected gateway holds for one tenant. */
export interface Holdings {
  readonly threads: Threads;
  projects(): Promise<readonly { project: string | null }[]>;
  /** These include imported ones, which the gateway never saw. */
  rememberedThreads(): Promise<readonly { thread: string }[]>;
}

/** `--project` and `--thread` as memory knows them. `unknown` says so if it holds nothing of that project. */
export async function resolveScope(holdings: Holdings, typed: { project?: string; thread?: string }) {
  const thread = typed.thread === undefined ? undefined : await threadNamed(holdings, typed.thread);
  if (typed.project === undefined) return { thread };
  const known = (await holdings.projects()).flatMap(({ project }) => project ?? []);
  if (known.includes(typed.project)) return { thread, project: typed.project };

  const project = projectNamed(typed.project);
  // Through a client key, a project is the agent's own folder, since the gateway cannot look for a repository's root.
  const found = [project, folderOf(typed.project)].find((name) => name !== undefined && known.includes(name));
  if (found !== undefined) return { thread, project: found };
  const alike = known.filter((name) => basename(name) === basename(project));
  const others = (alike.length > 0 ? alike : known).slice(0, SHOWN_PROJECTS);
  const hint = others.length > 0 ? ` It holds:\n  ${others.join("\n  ")}` : "";
  return { thread, project, unknown: `Memory holds nothing of the project ${project}.${hint}` };
}

/** An id that names no thread is left as it is. */
async function threadNamed(holdings: Holdings, typed: string): Promise<string> {
  const remembered = (await holdings.rememberedThreads()).map(({ thread }) => ({ id: thread }));
  if (remembered.some(({ id }) => id === typed)) return typed;
  return ((await findNamed(holdings.threads, typed)) ?? byIdOrStart(remembered, typed, "threads"))?.id ?? typed;
}

function folderOf(path: string): string | undefined {
  try {
    return realpathSync(path);
  } catch {
    return undefined;
  }
}
