import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Count } from "./checker.ts";
import { DIST } from "./torture.ts";

interface Patch {
  /** In the build. */
  readonly file: string;
  readonly find: string;
  readonly replace: string;
}

interface Sabotage extends Patch {
  readonly name: string;
  /** The checker has to report one of these. */
  readonly expected: readonly Count[];
}

export const SABOTAGES: readonly Sabotage[] = [
  {
    name: "commit barrier",
    file: "turn/barrier.js",
    find: "await transaction.commit();",
    replace: "transaction.commit().catch(() => {});",
    expected: ["values lost", "steering lost"],
  },
  {
    name: "issuer check",
    file: "continuity/policy.js",
    find: "from.model === to.model",
    replace: "true",
    expected: ["values sent to the wrong issuer"],
  },
  {
    name: "receipt",
    file: "store/operations/commit.js",
    find: "UPDATE inbox SET state = 'adopted',",
    replace: "UPDATE inbox SET",
    expected: ["steering doubled"],
  },
];

export function patched({ file, find, replace }: Patch): string {
  const parts = readFileSync(join(DIST, file), "utf8").split(find);
  if (parts.length !== 2) throw new Error(`dist/${file} has ${parts.length - 1} places that read: ${find}`);
  return parts.join(replace);
}

/** Gives `work` a scratch copy of the build, with the patch applied. */
export async function withSabotage<Result>(patch: Patch, work: (dist: string) => Promise<Result>): Promise<Result> {
  const copy = mkdtempSync(join(tmpdir(), "throughline-sabotage-"));
  try {
    cpSync(DIST, join(copy, "dist"), { recursive: true });
    cpSync(join(DIST, "..", "package.json"), join(copy, "package.json"));
    symlinkSync(join(DIST, "..", "node_modules"), join(copy, "node_modules"), "junction");
    writeFileSync(join(copy, "dist", patch.file), patched(patch));
    return await work(join(copy, "dist"));
  } finally {
    rmSync(copy, { recursive: true, force: true });
  }
}
