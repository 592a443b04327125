import { randomBytes } from "node:crypto";
import { read, type Sql, write } from "../sql.ts";

/** Far more than a turn usually commits. */
export const ROOM_BYTES = 2 * 1024 * 1024;

export async function selectMeta(sql: Sql, name: string): Promise<string | undefined> {
  const [row] = await sql.all<{ value: string }>("SELECT value FROM throughline_meta WHERE name = ?", [name]);
  return row?.value;
}

export const readMeta = read(selectMeta);

/** Resolves if there is room for a large commit. The text is random, since PostgreSQL would compress any other. */
export const tryWriting = write<void, void>(async (sql) => {
  const filler = randomBytes(ROOM_BYTES / 2).toString("hex");
  await sql.run("INSERT INTO throughline_meta (name, value) VALUES ('filler', ?)", [filler]);
  await sql.run("DELETE FROM throughline_meta WHERE name = 'filler'");
});
