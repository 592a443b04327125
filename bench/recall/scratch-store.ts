import { randomBytes } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import pg from "pg";
import { openStore, type Store } from "#dist/store/store.js";

/** A store that is gone afterwards: a SQLite file or, given a server's URL, a new database on that server. */
export async function withScratchStore(server: string | undefined, work: (store: Store) => Promise<void>) {
  const dir = mkdtempSync(join(tmpdir(), "throughline-recall-"));
  const database = server === undefined ? undefined : await createDatabase(server);
  try {
    await withStoreIn(dir, database?.url, work);
  } finally {
    await database?.drop();
    rmSync(dir, { recursive: true });
  }
}

export async function withStoreIn(dir: string, url: string | undefined, work: (store: Store) => Promise<void>) {
  const store = await openStore({ dir, url, secretKey: () => randomBytes(32).toString("hex") });
  await work(store).finally(() => store.close());
}

async function createDatabase(server: string) {
  const name = `recall_bench_${randomBytes(4).toString("hex")}`;
  const client = new pg.Client(server);
  await client.connect();
  await client.query(`CREATE DATABASE ${name}`);
  return {
    url: Object.assign(new URL(server), { pathname: name }).href,
    drop: () => client.query(`DROP DATABASE ${name}`).finally(() => client.end()),
  };
}
