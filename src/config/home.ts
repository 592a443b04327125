import { randomBytes, randomUUID } from "node:crypto";
import { existsSync, linkSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { holdSecrets } from "./held-secrets.ts";
import { hasErrorCode, readFileIfPresent, replaceFile, writing } from "./write-file.ts";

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
  writing(home.dir, () => mkdirSync(home.dir, { recursive: true, mode: 0o700 }));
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
    writing(path, () => writeFileSync(draft, `${generate()}\n`, { mode: 0o600, flush: true }));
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
  holdSecrets(secret);
  return secret;
}

/** Each gateway of the home has a record of its own here, so that one which stops leaves the others to be found. */
const recordsDir = (home: Home) => join(home.dir, "gateways");
const ownRecordFile = (home: Home, pid: number) => join(recordsDir(home), `${pid}.json`);

/** `gateway.json` names the newest gateway, for the programs that read only that. */
export function writeGatewayRecord(home: Home, url: string): void {
  for (const { pid } of readGatewayRecords(home)) if (!isAlive(pid)) rmSync(ownRecordFile(home, pid), { force: true });
  const record: GatewayRecord = { pid: process.pid, url, version: VERSION, startedAt: new Date().toISOString() };
  for (const file of [ownRecordFile(home, process.pid), home.gatewayFile]) writeRecord(file, record);
}

export const readGatewayRecord = (home: Home): GatewayRecord | undefined => readRecord(home.gatewayFile);

/** Every gateway that may be running, newest first. */
export function readGatewayRecords(home: Home): GatewayRecord[] {
  const names = existsSync(recordsDir(home)) ? readdirSync(recordsDir(home)) : [];
  const newest = readGatewayRecord(home);
  const others = names
    .flatMap((name) => (name.endsWith(".json") && readRecord(join(recordsDir(home), name))) || [])
    .filter(({ pid }) => pid !== newest?.pid)
    .sort((a, b) => b.startedAt.localeCompare(a.startedAt));
  return newest ? [newest, ...others] : others;
}

/** Removes this process's records only: a successor may have written its own while this one drained. */
export function removeGatewayRecord(home: Home): void {
  if (existsSync(ownRecordFile(home, process.pid))) rmSync(ownRecordFile(home, process.pid));
  if (readGatewayRecord(home)?.pid !== process.pid) return;
  const heir = readGatewayRecords(home).find(({ pid }) => pid !== process.pid && isAlive(pid));
  if (heir) writeRecord(home.gatewayFile, heir);
  else rmSync(home.gatewayFile, { force: true });
}

export function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0) && !isUnreaped(pid);
  } catch (error) {
    return hasErrorCode(error, "EPERM");
  }
}

/** A process that has exited still takes signals until its parent collects it, which in a container may be never. */
function isUnreaped(pid: number): boolean {
  return process.platform === "linux" && /\) Z [^)]*$/.test(readFileIfPresent(`/proc/${pid}/stat`) ?? "");
}

function writeRecord(file: string, record: GatewayRecord): void {
  replaceFile(file, `${JSON.stringify(record, null, 2)}\n`);
}

/** A damaged record counts as none: the next gateway to start writes a new one. */
function readRecord(file: string): GatewayRecord | undefined {
  const text = readFileIfPresent(file);
  if (text === undefined) return undefined;
  try {
    const { pid, url, version, startedAt } = JSON.parse(text);
    if (!Number.isInteger(pid) || pid <= 0 || !URL.canParse(url)) return undefined;
    return { pid, url: String(url), version: String(version), startedAt: String(startedAt) };
  } catch {
    return undefined;
  }
}
