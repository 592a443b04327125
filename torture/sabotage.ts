import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import type { Count } from "./counts.ts";
import { DIST, type Settings } from "./torture.ts";

interface Patch {
  /** As it reads in the built command, where it must stand exactly once. */
  readonly find: string;
  readonly replace: string;
}

interface Sabotage extends Patch {
  readonly name: string;
  /** The checker has to report one of these. */
  readonly expected: readonly Count[];
  /** Makes the fault's moment come sooner. */
  readonly pace?: Pick<Settings, "turns" | "kills">;
}

export const SABOTAGES: readonly Sabotage[] = [
  {
    name: "commit barrier",
    find: "await transaction.commit();",
    replace: "(transaction.commit().catch(() => {}), []);",
    expected: ["values lost", "steering lost"],
    pace: { turns: 25, kills: 1 },
  },
  {
    name: "issuer check",
    find: "from.model === to.model",
    replace: "true",
    expected: ["values sent to the wrong issuer"],
  },
  {
    name: "receipt",
    find: "UPDATE inbox SET state = 'adopted',",
    replace: "UPDATE inbox SET",
    expected: ["steering doubled"],
  },
  {
    name: "stored response",
    find: "epoch }) => saveResponse(",
    replace: "epoch }) => ((...args) => void setTimeout(() => saveResponse(...args).catch(() => {}), 200))(",
    expected: ["history lost or doubled"],
  },
  {
    name: "socket's memory",
    find: "history: historyAfter(input, output)",
    replace: "history: input",
    expected: ["history lost or doubled"],
  },
  {
    name: "sub-agent's thread",
    find: "return hints.agent ? {\n",
    replace: "return false ? {\n",
    expected: ["values sent to the wrong tenant"],
  },
  {
    name: "project rule",
    find: "limits.length === 0",
    replace: "true",
    expected: ["content at a target that was not allowed"],
  },
  {
    name: "stored description",
    find: "await store.readDescriptions(thread)",
    replace: "[]",
    expected: ["calls unasked or paid for twice"],
  },
];

/**
 * Patches every copy of the code in a build. There are two: `throughline serve` runs the bundle in `cli/`, and SQLite's
 * worker threads run the compiled modules beside it.
 */
function apply({ find, replace }: Patch, dist: string): void {
  let placesInBundle = 0;
  for (const file of readdirSync(dist, { recursive: true, encoding: "utf8" })) {
    if (!file.endsWith(".js")) continue;
    const parts = readFileSync(join(dist, file), "utf8").split(find);
    if (parts.length > 1) writeFileSync(join(dist, file), parts.join(replace));
    if (dirname(file) === "cli" && /(main|\.chunk)\.js$/.test(file)) placesInBundle += parts.length - 1;
  }
  if (placesInBundle !== 1) {
    throw new Error(
      `A sabotage no longer fits. The bundle in dist/cli has ${placesInBundle} places that read: ${find}`,
    );
  }
}

/** Gives `work` a scratch copy of the build, with the patch applied. */
export async function withSabotage<Result>(patch: Patch, work: (dist: string) => Promise<Result>): Promise<Result> {
  const copy = mkdtempSync(join(tmpdir(), "throughline-sabotage-"));
  try {
    cpSync(DIST, join(copy, "dist"), { recursive: true });
    cpSync(join(DIST, "..", "package.json"), join(copy, "package.json"));
    symlinkSync(join(DIST, "..", "node_modules"), join(copy, "node_modules"), "junction");
    apply(patch, join(copy, "dist"));
    return await work(join(copy, "dist"));
  } finally {
    rmSync(copy, { recursive: true, force: true });
  }
}
