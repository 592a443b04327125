import { existsSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";

/** On Windows, even looking at such a path connects to its host. */
const NETWORK_PATH = /^[\\/]{2}/;

/**
 * The project of a working directory: the root of its git repository, as Codex itself reports it. A folder that is in none,
 * or is not on this machine, is its own project. The whole path, since unrelated projects share names like `api`.
 */
export function projectRoot(directory: string): string {
  if (!isAbsolute(directory) || NETWORK_PATH.test(directory) || !existsSync(directory)) return directory;
  for (let folder = directory; folder !== dirname(folder); folder = dirname(folder)) {
    if (existsSync(join(folder, ".git"))) return folder;
  }
  return directory;
}
