import { read, write } from "../sql.ts";

interface Setting {
  readonly revision: number;
  readonly value: string;
}

export const readSetting = read(async (sql, { name }: { name: string }) => {
  const [setting] = await sql.all<Setting>("SELECT revision, value FROM settings WHERE name = ?", [name]);
  return setting;
});

/** Writes only over the given revision, which is 0 for a setting that does not exist yet. */
export const writeSetting = write(async (sql, { name, revision, value }: Setting & { name: string }) => {
  const changed = await sql.run(
    `INSERT INTO settings (name, revision, value) VALUES (?, ?, ?)
     ON CONFLICT (name) DO UPDATE SET revision = excluded.revision, value = excluded.value
     WHERE settings.revision = ?`,
    [name, revision + 1, value, revision],
  );
  return changed > 0;
});
