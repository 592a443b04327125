import { open } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { locateHome } from "../../config/home.ts";
import { hasErrorCode } from "../../config/write-file.ts";
import { previousLogFile } from "../../observe/log-file.ts";
import { asFields } from "../../wire/unknown.ts";
import { notify, oneLine, print } from "../output.ts";

const POLL_MS = 250;

/** How far a file has been read. `inode` tells it from a later file of the same name. */
interface Position {
  inode: bigint;
  offset: number;
}

/** Reads the files, so it works while the gateway is down. */
export async function showLogs({ follow, lines, json }: { follow?: boolean; lines: number; json?: boolean }) {
  const { logFile } = locateHome();
  const previous = previousLogFile(logFile);
  const show = (line: string) => print(json ? line : readable(line));
  const [older, newer] = [await readLines(previous), await readLines(logFile)];
  const all = [...(older?.lines ?? []), ...(newer?.lines ?? [])];
  if (all.length === 0) notify(`Nothing has been logged to ${logFile} yet.`);
  all.slice(Math.max(0, all.length - lines)).forEach(show);

  let position = newer?.position;
  while (follow) {
    await sleep(POLL_MS);
    const current = await readLines(logFile, position);
    if (position && current?.position.inode !== position.inode) {
      const rotated = await readLines(previous, position);
      if (rotated?.position.inode === position.inode) rotated.lines.forEach(show);
    }
    current?.lines.forEach(show);
    position = current?.position;
  }
}

/** The whole lines after `from`, or from the start if this is another file or has been emptied. */
async function readLines(path: string, from?: Position): Promise<{ lines: string[]; position: Position } | undefined> {
  const file = await open(path).catch((error) => {
    if (!hasErrorCode(error, "ENOENT")) throw error;
  });
  if (!file) return undefined;
  try {
    const { ino: inode, size } = await file.stat({ bigint: true });
    const start = from?.inode === inode && from.offset <= size ? from.offset : 0;
    const { buffer, bytesRead } = await file.read({ buffer: Buffer.alloc(Number(size) - start), position: start });
    const end = buffer.subarray(0, bytesRead).lastIndexOf("\n") + 1;
    const lines = new TextDecoder().decode(buffer.subarray(0, end)).split(/\r?\n/).filter(Boolean);
    return { lines, position: { inode, offset: start + end } };
  } finally {
    await file.close();
  }
}

function readable(line: string): string {
  try {
    const { time, level, message, attempts, ...fields } = JSON.parse(line);
    if (Array.isArray(attempts)) fields.attempts = attempts.map(attemptName).join(",");
    const pairs = Object.entries(fields).map(
      ([name, value]) => `${name}=${typeof value === "string" && /^\S+$/.test(value) ? value : JSON.stringify(value)}`,
    );
    return oneLine([new Date(time).toLocaleString("sv"), level.toUpperCase(), message, ...pairs].join(" "));
  } catch {
    // A line that a crash cut short.
    return oneLine(line);
  }
}

function attemptName(attempt: unknown): string {
  const { target, failure } = asFields(attempt) ?? {};
  return failure === undefined ? `${target}` : `${target}(${failure})`;
}
