import { randomUUID } from "node:crypto";
import {
  chmodSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname, resolve } from "node:path";

/**
 * Replaces a file in one step, so that neither a reader nor a crash sees half of it. An existing file keeps its mode,
 * and a new one is private. A symlink, as dotfile managers make them, stays one: its target is replaced.
 */
export function replaceFile(path: string, content: string | Uint8Array): void {
  writing(path, () => replace(path, content));
}

function replace(path: string, content: string | Uint8Array): void {
  const target = followLinks(path);
  const mode = (statSync(target, { throwIfNoEntry: false })?.mode ?? 0o600) & 0o777;
  const draft = `${target}.${randomUUID()}.tmp`;
  mkdirSync(dirname(target), { recursive: true, mode: 0o700 });
  try {
    writeFileSync(draft, content, { mode: 0o600, flag: "wx", flush: true });
    // Set apart from the write, where the umask would narrow it.
    chmodSync(draft, mode);
    renameSync(draft, target);
  } finally {
    rmSync(draft, { force: true });
  }
}

const WRITE_FAULTS: Readonly<Record<string, string>> = {
  EROFS: "it is on a read-only file system",
  EACCES: "this user may not write there",
  EPERM: "this user may not write there",
  ENOSPC: "its disk is full",
  EDQUOT: "this user's disk quota is used up",
};

/** Runs `write`, and puts its failure in plain words. The system's own would name a draft that the user never saw. */
export function writing(path: string, write: () => void): void {
  try {
    write();
  } catch (cause) {
    const [code, reason] = Object.entries(WRITE_FAULTS).find(([code]) => hasErrorCode(cause, code)) ?? [];
    if (reason === undefined) throw cause;
    throw Object.assign(new Error(`${path} cannot be written: ${reason}.`, { cause }), { code });
  }
}

export function readFileIfPresent(path: string): string | undefined {
  try {
    return readFileSync(path, "utf8");
  } catch (error) {
    if (hasErrorCode(error, "ENOENT")) return undefined;
    throw error;
  }
}

export function hasErrorCode(error: unknown, code: string): boolean {
  return error instanceof Error && "code" in error && error.code === code;
}

/** `realpath`, except that the file at the end of the links need not exist yet. */
function followLinks(path: string): string {
  try {
    return realpathSync(path);
  } catch (error) {
    if (!hasErrorCode(error, "ENOENT")) throw error;
    if (!lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()) return path;
    return followLinks(resolve(realpathSync(dirname(path)), readlinkSync(path)));
  }
}
