import { randomBytes, randomUUID } from "node:crypto";
import { linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { hasErrorCode, readFileIfPresent, replaceFile } from "./write-file.ts";

/** The same folder whether this file runs from src/, from dist/ or from the command's bundle. */
export const PACKAGE_ROOT = new URL("../../", import.meta.url);

export const VERSION: string = createRequire(PACKAGE_ROOT)("./package.json").version;

/** The folder that holds everything of one gateway, and the absolute paths of the files in it. */
export interface Home {
  dir: string;
  configFile: string;
  adminTokenFile: string;
  gatewayFile: string;
  logFile: string;
}

/** What a listening gateway leaves in its home, so that commands can find it. A crash leaves it stale. */
export interface GatewayRecord {
  pid: number;
  url: string;
  version: string;
  /** ISO 8601. */
  startedAt: string;
}

/** Names the paths and touches nothing. */
export function locateHome(dir = process.env.THROUGHLINE_HOME): Home {
  const root = resolve(dir || join(homedir(), ".throughline"));
  return {
    dir: root,
    configFile: join(root, "config.json"),
    adminTokenFile: join(root, "admin-token"),
    gatewayFile: join(root, "gateway.json"),
    logFile: join(root, "gateway.log"),
  };
}

/** Like `locateHome`, and creates the folder, private to this user, if it is missing. */
export function openHome(dir?: string): Home {
  const home = locateHome(dir);
  mkdirSync(home.dir, { recursive: true, mode: 0o700 });
  return home;
}

/** `THROUGHLINE_ADMIN_TOKEN`, else the token in the home, which is made on first use. */
export function adminToken(home: Home, env: NodeJS.ProcessEnv = process.env): string {
  return (
    env.THROUGHLINE_ADMIN_TOKEN?.trim() ||
    readOrCreateSecret(home.adminTokenFile, () => randomBytes(32).toString("base64url"))
  );
}

/** Processes that race to create the file all end up with the same secret. */
export function readOrCreateSecret(path: string, generate: () => string): string {
  if (readFileIfPresent(path) === undefined) {
    // A link appears with its content, and fails if the name is taken. An exclusive write could be read half done.
    const draft = `${path}.${randomUUID()}.tmp`;
    writeFileSync(draft, `${generate()}\n`, { mode: 0o600, flush: true });
    try {
      linkSync(draft, path);
    } catch (error) {
      if (!hasErrorCode(error, "EEXIST")) throw error;
    } finally {
      rmSync(draft);
    }
  }
  const secret = readFileSync(path, "utf8").trim();
  if (!secret) throw new Error(`${path} is empty. Restore it, or delete it to have a new one made.`);
  return secret;
}

export function writeGatewayRecord(home: Home, url: string): void {
  const record: GatewayRecord = { pid: process.pid, url, version: VERSION, startedAt: new Date().toISOString() };
  replaceFile(home.gatewayFile, `${JSON.stringify(record, null, 2)}\n`);
}

/** A damaged record counts as none: the next gateway to start writes a new one. */
export function readGatewayRecord(home: Home): GatewayRecord | undefined {
  const text = readFileIfPresent(home.gatewayFile);
  if (text === undefined) return undefined;
  try {
    const { pid, url, version, startedAt } = JSON.parse(text);
    if (!Number.isInteger(pid) || pid <= 0 || !URL.canParse(url)) return undefined;
    return { pid, url: String(url), version: String(version), startedAt: String(startedAt) };
  } catch {
    return undefined;
  }
}

/** Removes this process's record only: a successor may have written its own while this one drained. */
export function removeGatewayRecord(home: Home): void {
  if (readGatewayRecord(home)?.pid === process.pid) rmSync(home.gatewayFile, { force: true });
}
