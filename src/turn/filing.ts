import { projectRoot } from "../config/project-root.ts";
import { projectAt, rulesFor } from "../config/projects.ts";
import type { Config } from "../config/schema.ts";
import { declaredThread, namedProject, storable } from "../continuity/thread-id.ts";
import type { Filing } from "../continuity/threads.ts";
import { FailureError } from "../conversation/failure.ts";
import type { ThreadHints } from "../conversation/request.ts";
import type { Store } from "../store/store.ts";
import type { Caller } from "./ports.ts";

/**
 * Decides which project and client key a request's thread belongs to. A thread carries its history wherever it goes, so it
 * can come under more rules, but never out from under one.
 */
export function filingOf(config: Config, caller: Caller, { workingDirectory }: ThreadHints): Filing {
  /** Never the gateway's own directory, which would merge unrelated projects. */
  function projectIn(folder: string | null | undefined): string | null {
    if (!folder) return null;
    // A client with a key may be anywhere, and must not learn where this machine's repositories are.
    return storable(projectAt(config, folder, caller.keyId === undefined ? projectRoot(folder) : folder));
  }
  const lasting = (project: string | null) => project && storable(projectAt(config, project, project));
  const stated = () => [
    lasting(namedProject(caller.headers)),
    projectIn(workingDirectory),
    projectIn(caller.launch?.folder),
  ];
  const strictest = (projects: (string | null)[]) => projects.reduce((kept, other) => stricter(config, kept, other));

  return {
    ofNew: (parent) => ({
      project: strictest([...stated(), parent?.project ?? null]),
      keyId: parent?.keyId === undefined || parent.keyId === "" ? (caller.keyId ?? "") : keyAfter(parent.keyId, caller),
    }),
    ofKnown({ project, directory, keyId }) {
      const isSettled = project !== null && config.projects.length === 0;
      return {
        project: isSettled ? project : strictest([lasting(project), ...stated(), projectIn(directory)]),
        keyId: keyAfter(keyId, caller),
      };
    },
  };
}

/** Of two projects that one conversation touches, the one whose rules include the other's. */
function stricter(config: Config, kept: string | null, other: string | null): string | null {
  if (kept === null || other === null || kept === other) return kept ?? other;
  const [ours, theirs] = [rulesFor(config, kept), rulesFor(config, other)];
  if (theirs.every((rule) => ours.includes(rule))) return kept;
  if (ours.every((rule) => theirs.includes(rule))) return other;
  const message =
    `This conversation belongs to the project ${kept}, and this request to ${other}. ` +
    "Each has a rule of its own, so start a new conversation there.";
  throw new FailureError({ kind: "forbidden", code: "model_not_allowed", message });
}

/** Once two keys have limited one thread, no single key's limits cover it, and so its key counts as not known. */
function keyAfter(known: string | null, { keyId = "", allowedModels }: Caller): string | null {
  if (allowedModels === undefined || known === keyId) return known;
  return known === "" ? keyId : null;
}

/** For a request that belongs to a thread without joining it, such as a token count. It writes nothing. */
export async function lookUpThread(store: Store, config: Config, caller: Caller, hints: ThreadHints) {
  const { id, parent } = declaredThread(caller.headers, hints) ?? {};
  const read = async (thread: string | undefined) =>
    thread === undefined ? undefined : store.getThread({ tenant: caller.tenant, thread });
  const filing = filingOf(config, caller, hints);
  const record = await read(id);
  const { project } = record ? filing.ofKnown(record) : filing.ofNew(await read(parent));
  return { id, record, project };
}
