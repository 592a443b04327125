import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import spawn from "cross-spawn";
import { clientsFolder } from "./clients/process.ts";

function manifest(...folder: string[]) {
  const path = join(clientsFolder, ...folder, "package.json");
  return existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : undefined;
}

/** Vitest's global set-up: installs the real clients unless the pinned versions are already there. */
export default function installClients() {
  const pinned = Object.entries(manifest().dependencies);
  // npm writes this file last, so an interrupted install lacks it.
  const finished = existsSync(join(clientsFolder, "node_modules", ".package-lock.json"));
  if (finished && pinned.every(([name, version]) => manifest("node_modules", name)?.version === version)) return;

  console.log("Installing the real clients in test/clients. This happens once, and takes about a minute.");
  const { status, error } = spawn.sync("npm", ["ci", "--no-audit", "--no-fund"], { cwd: clientsFolder, stdio: "inherit" });
  if (status !== 0) throw new Error(`"npm ci" failed in ${clientsFolder}`, { cause: error });
}
