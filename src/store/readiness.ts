import { FailureError } from "../conversation/failure.ts";
import type { Database } from "./database.ts";
import { storeFailure } from "./failures.ts";
import { checkVersion } from "./migrate.ts";
import { ROOM_BYTES } from "./operations/meta.ts";

/** How long a store that was in order is trusted to stay so. */
const TRUST_MS = 1_000;

/** Knows whether a turn that began now could commit, so that no provider is paid for a reply that would be refused. */
export class Readiness {
  readonly #database: Database;
  readonly #salt: string;
  #trustedUntil = 0;
  #writeFailed = false;
  #checking: Promise<void> | undefined;

  constructor(database: Database, salt: string) {
    this.#database = database;
    this.#salt = salt;
  }

  /** Reads go on working on a full disk, so after this only a write counts as proof. */
  noteFailedWrite(error: unknown): void {
    if (!(error instanceof FailureError && error.failure.code?.startsWith("store_"))) return;
    this.#writeFailed = true;
  }

  /** Rejects with the reason if the store is not ready. While it is, this asks the database once a second at most. */
  async require(): Promise<void> {
    if (this.#writeFailed || performance.now() >= this.#trustedUntil) await this.check();
  }

  /** The same, but it always asks. */
  check(): Promise<void> {
    this.#trustedUntil = 0;
    this.#checking ??= this.#examine().finally(() => {
      this.#checking = undefined;
    });
    return this.#checking;
  }

  async #examine(): Promise<void> {
    const { execute, location, checkFiles, freeBytes } = this.#database;
    checkFiles?.();
    checkVersion((await execute("readMeta", "version")) as string | undefined, location);
    if ((await execute("readMeta", "salt")) !== this.#salt) {
      throw storeFailure("store_lost", `${location} now holds another store than it did. Restart the gateway.`);
    }
    if (this.#writeFailed || (freeBytes?.() ?? ROOM_BYTES) < ROOM_BYTES) await execute("tryWriting", undefined);
    this.#writeFailed = false;
    this.#trustedUntil = performance.now() + TRUST_MS;
  }
}
