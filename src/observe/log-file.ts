import { appendFile, rename, stat } from "node:fs/promises";

const WRITE_DELAY_MS = 100;
const MAX_FILE_BYTES = 5 * 1024 * 1024;
/** While the disk is stuck, lines past this many characters are dropped. */
const MAX_WAITING = 1024 * 1024;

/** Where the lines before the last rotation are. */
export const previousLogFile = (path: string) => `${path}.1`;

export interface LogFile {
  append(line: string): void;
  /** Never rejects. */
  flush(): Promise<void>;
}

/** The file is opened for each batch, so it may be deleted or moved at any time, and processes can share it. */
export function openLogFile(path: string, maxBytes = MAX_FILE_BYTES): LogFile {
  let waiting = "";
  let timer: NodeJS.Timeout | undefined;
  let writing = Promise.resolve();

  async function write(): Promise<void> {
    const lines = waiting;
    waiting = "";
    if (lines === "") return;
    await appendFile(path, lines, { mode: 0o600 });
    if ((await stat(path)).size > maxBytes) await rename(path, previousLogFile(path));
  }

  function flush(): Promise<void> {
    clearTimeout(timer);
    timer = undefined;
    // There is nowhere left to report that the log cannot be written.
    writing = writing.then(write).catch(() => {});
    return writing;
  }

  return {
    append(line) {
      if (waiting.length > MAX_WAITING) return;
      waiting += line;
      timer ??= setTimeout(flush, WRITE_DELAY_MS).unref();
    },
    flush,
  };
}
