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
  // Not `npm ci`: the lock lacks opencode's builds for macOS and Windows, which this resolves from their pinned version.
  const args = ["install", "--no-save", "--no-audit", "--no-fund"];
  const { status, error } = spawn.sync("npm", args, { cwd: clientsFolder, stdio: "inherit" });
  if (status !== 0) throw new Error(`"npm install" failed in ${clientsFolder}`, { cause: error });
}
