import type { Home } from "../../config/home.ts";
import { projectRoot } from "../../config/project-root.ts";
import { rulesFor } from "../../config/projects.ts";
import { loadConfig } from "../../config/source.ts";
import type { Remote } from "./record.ts";

// This home's project rules say where a folder's content may go. Someone else's gateway knows nothing of them.

export function refuseRuledFolders(home: Home, { url }: Remote, folders: readonly string[]): void {
  const config = loadConfig(home);
  const [rule] = folders.flatMap((folder) => [...rulesFor(config, folder), ...rulesFor(config, projectRoot(folder))]);
  if (rule === undefined) return;
  throw new Error(
    `The project rule for ${rule.name} holds here, and the gateway at ${url} would not follow it. ` +
      "Run `throughline connect --undo` to use your own gateway.",
  );
}

/** A lasting set-up serves every folder, with no command of ours in between to refuse one. */
export function ruleWarnings(home: Home, { url }: Remote): string[] {
  const names = loadConfig(home).projects.map(({ name }) => name);
  if (names.length === 0) return [];
  return [`Once set up, the agent uses ${url} in every folder, which ignores your rules for: ${names.join(", ")}.`];
}
