import { read, type Sql } from "../sql.ts";

export async function selectMeta(sql: Sql, name: string): Promise<string | undefined> {
  const [row] = await sql.all<{ value: string }>("SELECT value FROM throughline_meta WHERE name = ?", [name]);
  return row?.value;
}

export const readMeta = read(selectMeta);

/** Resolves if the store answers. */
export const ping = read<void, void>(async (sql) => {
  await selectMeta(sql, "version");
});
