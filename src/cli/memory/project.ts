import { existsSync, realpathSync } from "node:fs";
import { isAbsolute, sep } from "node:path";
import { projectRoot } from "../../config/project-root.ts";

/** The project that `--project` names, by its name or by a folder in it. Without the option, the one that this is run in. */
export function projectNamed(given = "."): string {
  if (given.trim() === "") throw new Error("--project must not be empty.");
  const isPath = isAbsolute(given) || given.includes(sep) || /^\.\.?(\/|$)/.test(given);
  if (isPath && existsSync(given)) return projectRoot(realpathSync(given));
  if (/^\.\.?[\\/]/.test(given)) throw new Error(`The folder ${given} does not exist.`);
  return given;
}
