import type { ThreadKey } from "../records/threads.ts";
import { read, type Sql, write } from "../sql.ts";

export type DescriptionRow = readonly [image: string, text: string | null];

async function selectDescriptions(sql: Sql, { tenant, thread }: ThreadKey): Promise<DescriptionRow[]> {
  const rows = await sql.all<{ image: string; text: string | null }>(
    "SELECT image, text FROM descriptions WHERE tenant = ? AND thread = ?",
    [tenant, thread],
  );
  return rows.map(({ image, text }) => [image, text]);
}

export const readDescriptions = read(selectDescriptions);

/** The first row for an image stands, and a thread that was deleted meanwhile gets none. Resolves to all of the thread's. */
export const addDescriptions = write(
  async (sql, { rows, epoch, ...key }: ThreadKey & { epoch: string; rows: readonly DescriptionRow[] }) => {
    for (const [image, text] of rows) {
      await sql.run(
        `INSERT INTO descriptions (tenant, thread, image, text)
         SELECT tenant, id, CAST(? AS TEXT), CAST(? AS TEXT) FROM threads WHERE tenant = ? AND id = ? AND epoch = ?
         ON CONFLICT DO NOTHING`,
        [image, text, key.tenant, key.thread, epoch],
      );
    }
    return selectDescriptions(sql, key);
  },
);
