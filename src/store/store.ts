import { type Database, type Operations, operationNames } from "./database.ts";
import { createSecrets, type Secrets } from "./secrets.ts";
import type { Operation } from "./sql.ts";

type Method<Of> = Of extends Operation<infer Input, infer Output> ? (input: Input) => Promise<Output> : never;

/** Every operation as a method. One that finds the store down, full or damaged rejects as `unavailable`. */
export type Store = { readonly [Name in keyof Operations]: Method<Operations[Name]> } & Omit<Database, "execute"> & {
    /** Random, and the same for every node of this store: the key of digests that identify API keys. */
    readonly salt: string;
    readonly secrets: Secrets;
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
  const { execute, ...rest } = database;
  const methods = Object.fromEntries(operationNames.map((name) => [name, (input: unknown) => execute(name, input)]));
  try {
    return { ...methods, ...rest, salt: await execute("readMeta", "salt"), secrets: createSecrets(secretKey) } as Store;
  } catch (error) {
    await database.close();
    throw error;
  }
}
