import { resolve } from "node:path";
import { locateHome } from "../config/home.ts";
import { loadConfig } from "../config/source.ts";
import { sqliteFile } from "../store/sqlite/database.ts";
import type { Counts } from "../store/transfer/tables.ts";
import { backUp, copyToPostgres } from "../store/transfer/transfer.ts";
import { findGateway } from "./gateway-client.ts";
import { formatTable, print } from "./output.ts";

const SECRET_KEY = "the secret key (THROUGHLINE_SECRET_KEY, or the home's file secret-key)";

export async function backUpStore(path: string): Promise<void> {
  const home = locateHome();
  const { url } = loadConfig(home).store;
  const file = resolve(path);
  printCounts(await backUp(url === undefined ? { file: sqliteFile(home.dir) } : { url }, file));
  print(
    `\nBacked up to ${file}.\nStored credentials in it can be read only with ${SECRET_KEY}, which it does not hold.`,
  );
}

export async function copyStore(given: string | undefined, { from }: { from?: string }): Promise<void> {
  const home = locateHome();
  const url = given ?? loadConfig(home).store.url;
  if (url === undefined) throw new Error("Give the PostgreSQL URL to copy to, or set store.url in the config.");
  const own = sqliteFile(home.dir);
  const file = resolve(from ?? own);
  if (file === own && (await findGateway(home))) {
    throw new Error(
      "The gateway is running, and what it wrote next would be left behind. Run `throughline stop` first.",
    );
  }
  printCounts(await copyToPostgres(file, url));
  print(`\nCopied ${file}; every table's count matches.\nGive each node store.url and ${SECRET_KEY}.`);
}

function printCounts(counts: Counts): void {
  print(
    formatTable(Object.entries(counts), [
      { title: "table", value: ([name]) => name },
      { title: "rows", value: ([, rows]) => rows, align: "right" },
    ]),
  );
}
