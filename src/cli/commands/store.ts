import type { Command } from "commander";

const actions = () => import("../store.ts");

export function addStoreCommand(program: Command): void {
  const store = program.command("store").description("back the store up, or move it to PostgreSQL");
  store
    .command("backup <file>")
    .description("write the store to a new SQLite file; the gateway may keep running")
    .action(async (file) => (await actions()).backUpStore(file));
  store
    .command("copy [url]")
    .description("copy the SQLite store into an empty PostgreSQL database (default: the config's store.url)")
    .option("--from <file>", "a backup to copy, in place of the home's store")
    .action(async (url, options) => (await actions()).copyStore(url, options));
}
