import { existsSync, readFileSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve } from "node:path";

/** On Windows, even looking at such a path connects to its host. */
const NETWORK_PATH = /^[\\/]{2}/;

const isOnThisMachine = (path: string) => isAbsolute(path) && !NETWORK_PATH.test(path) && existsSync(path);

/**
 * The project of a working directory: the root of its git repository, as Codex itself reports it. A folder that is in none,
 * or is not on this machine, is its own project. The whole path, since unrelated projects share names like `api`.
 */
export function projectRoot(directory: string): string {
  if (!isOnThisMachine(directory)) return directory;
  for (let folder = directory; folder !== dirname(folder); folder = dirname(folder)) {
    if (existsSync(join(folder, ".git"))) return folder;
  }
  return directory;
}

/** A path with its links followed, as far as it exists. */
export function realPath(path: string): string {
  if (!isAbsolute(path) || NETWORK_PATH.test(path)) return path;
  try {
    return realpathSync.native(path);
  } catch {
    return dirname(path) === path ? path : join(realPath(dirname(path)), basename(path));
  }
}

/** If a folder is in a linked git worktree, the same folder in the repository that the worktree was made from. */
export function inMainRepository(directory: string): string | undefined {
  if (!isOnThisMachine(directory)) return undefined;
  const root = projectRoot(directory);
  const pathIn = (file: string) =>
    readFileSync(file, "utf8")
      .replace(/^gitdir:/, "")
      .trim();
  try {
    // A worktree's `.git` is a file that names its own folder in the repository, where `commondir` leads to the rest.
    const own = resolve(root, pathIn(join(root, ".git")));
    if (NETWORK_PATH.test(own)) return undefined;
    const common = resolve(own, pathIn(join(own, "commondir")));
    return join(basename(common) === ".git" ? dirname(common) : common, relative(root, directory));
  } catch {
    // This is no worktree. But a submodule or a nested repository may lie inside one.
    const above = dirname(root);
    const around = above !== root && existsSync(join(root, ".git")) ? inMainRepository(above) : undefined;
    return around && join(around, relative(above, directory));
  }
}
