import { existsSync, realpathSync } from "node:fs";
import { isAbsolute, sep } from "node:path";
import { openHome } from "../../config/home.ts";
import { projectAt } from "../../config/projects.ts";
import { openConfigSource } from "../../config/source.ts";

/** The project that `--project` names, by its name or by a folder in it. Without the option, the one that this is run in. */
export function projectNamed(given = "."): string {
  if (given.trim() === "") throw new Error("--project must not be empty.");
  const isPath = isAbsolute(given) || given.includes(sep) || /^\.\.?(\/|$)/.test(given);
  if (isPath && existsSync(given)) return projectOfFolder(realpathSync(given));
  if (/^\.\.?[\\/]/.test(given)) throw new Error(`The folder ${given} does not exist.`);
  return given;
}

/** As the gateway files a thread from there: a rule may make a part of a repository a project of its own. */
function projectOfFolder(folder: string): string {
  const config = openConfigSource({ home: openHome() });
  try {
    return projectAt(config.current(), folder);
  } finally {
    config.close();
  }
}
