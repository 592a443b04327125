import { type Database, type Operations, operationNamed, operationNames } from "./database.ts";
import type { Commit } from "./operations/commit.ts";
import { isIndexedLater } from "./operations/memory-terms.ts";
import { drain } from "./pacing.ts";
import { Readiness } from "./readiness.ts";
import { createSecrets, type Secrets } from "./secrets.ts";
import type { Operation } from "./sql.ts";

type Method<Of> = Of extends Operation<infer Input, infer Output> ? (input: Input) => Promise<Output> : never;

type Methods = { readonly [Name in keyof Operations]: Method<Operations[Name]> };

/** Every operation as a method. One that finds the store down, full or damaged rejects as `unavailable`. */
export type Store = Methods &
  Pick<Database, "dialect" | "location" | "close"> & {
    /** Random, and the same for every node of this store: the key of digests that identify API keys. */
    readonly salt: string;
    readonly secrets: Secrets;
    /** Resolves if a turn could commit now. */
    ping(): Promise<void>;
    /** The same, from what was known within the last second, and so cheap enough for every turn. */
    requireReady(): Promise<void>;
  };

export interface StoreOptions {
  /** The folder of the SQLite file. */
  readonly dir: string;
  /** A PostgreSQL URL. Without one, the store is SQLite. */
  readonly url?: string | undefined;
  /** 64 hex digits. It is asked for when a credential is first encrypted or decrypted. */
  secretKey(): string;
}

/** Opens the store, creating or migrating it as needed. */
export async function openStore({ dir, url, secretKey }: StoreOptions): Promise<Store> {
  const database =
    url === undefined
      ? await (await import("./sqlite/database.ts")).openSqlite(dir)
      : await (await import("./postgres/database.ts")).openPostgres(url);
  try {
    return storeOf(database, String(await database.execute("readMeta", "salt")), createSecrets(secretKey));
  } catch (error) {
    await database.close();
    throw error;
  }
}

function storeOf(database: Database, salt: string, secrets: Secrets): Store {
  const { execute, dialect, location, close } = database;
  const readiness = new Readiness(database, salt);
  const noted = (error: unknown) => {
    readiness.noteFailedWrite(error);
    throw error;
  };
  const methods = Object.fromEntries(
    operationNames.map((name) => [
      name,
      operationNamed(name).mode === "write"
        ? (input: unknown) => execute(name, input).catch(noted)
        : (input: unknown) => execute(name, input),
    ]),
  ) as Methods;
  let indexing = Promise.resolve();
  return {
    ...methods,
    async commitTurn(commit: Commit) {
      const result = await methods.commitTurn(commit);
      // What a failure or a stop leaves unindexed is found by the next round of pruning.
      if (isIndexedLater(commit.changes.memories))
        indexing = indexing.then(() => drain(methods.indexMemories)).catch(() => {});
      return result;
    },
    ...{ dialect, location, close, salt, secrets },
    ping: () => readiness.check(),
    requireReady: () => readiness.require(),
  };
}
