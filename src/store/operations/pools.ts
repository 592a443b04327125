import type { Cooldown, CooldownKey, PoolRecords, Quota } from "../records/accounts.ts";
import { read, write } from "../sql.ts";
import { selectAccounts } from "./accounts.ts";

const SAME_KEY = "provider = ? AND account = ? AND model = ?";
/** Longer than any provider's window. It clears away the rows of keys that left the config. */
const QUOTA_LIFE_MS = 35 * 86_400_000;

export const readPools = read(async (sql, { now }: { now: number }): Promise<PoolRecords> => {
  const cooldowns = await sql.all<Omit<Cooldown, "firm" | "stated"> & { firm: number; stated: number }>(
    `SELECT provider, account, model, reason, firm, stated, started_at AS "startedAt", check_at AS "checkAt",
       ends_at AS "until" FROM cooldowns WHERE ends_at > ?`,
    [now],
  );
  const quotas = await sql.all<Omit<Quota, "windows"> & { windows: string }>(
    `SELECT provider, account, windows, seen_at AS "seenAt" FROM quotas`,
  );
  return {
    accounts: await selectAccounts(sql),
    cooldowns: cooldowns.map((row) => ({ ...row, firm: row.firm === 1, stated: row.stated === 1 })),
    quotas: quotas.map((row) => ({ ...row, windows: JSON.parse(row.windows) })),
  };
});

export const startCooldown = write(async (sql, { cooldown, now }: { cooldown: Cooldown; now: number }) => {
  const { provider, account, model, reason, firm, stated, startedAt, checkAt, until } = cooldown;
  await sql.run("DELETE FROM cooldowns WHERE ends_at <= ?", [now]);
  await sql.run(
    `INSERT INTO cooldowns (provider, account, model, reason, firm, stated, started_at, check_at, ends_at)
     VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
     ON CONFLICT (provider, account, model) DO UPDATE SET reason = excluded.reason, firm = excluded.firm,
       stated = excluded.stated, started_at = excluded.started_at, check_at = excluded.check_at, ends_at = excluded.ends_at
     WHERE excluded.firm >= cooldowns.firm`,
    [provider, account, model, reason, firm ? 1 : 0, stated ? 1 : 0, startedAt, checkAt, until],
  );
});

/** True for the one caller, of all nodes, that gets to check now. */
export const claimCooldownCheck = write(async (sql, input: CooldownKey & { now: number; next: number }) => {
  const values = [input.next, input.provider, input.account, input.model, input.now];
  return (await sql.run(`UPDATE cooldowns SET check_at = ? WHERE ${SAME_KEY} AND check_at <= ?`, values)) > 0;
});

/** Leaves alone a cooldown that a later failure has renewed. */
export const endCooldown = write(async (sql, { provider, account, model, until }: CooldownKey & { until: number }) => {
  await sql.run(`DELETE FROM cooldowns WHERE ${SAME_KEY} AND ends_at = ?`, [provider, account, model, until]);
});

/** Resolves to the number of cooldowns that were in force. */
export const resetCooldowns = write(async (sql, input: { provider?: string; account?: string; now: number }) => {
  const matching = "provider = COALESCE(?, provider) AND account = COALESCE(?, account)";
  const values = [input.provider ?? null, input.account ?? null];
  await sql.run(`DELETE FROM quotas WHERE ${matching}`, values);
  return sql.run(`DELETE FROM cooldowns WHERE ${matching} AND ends_at > ?`, [...values, input.now]);
});

export const saveQuota = write(async (sql, { provider, account, windows, seenAt }: Quota) => {
  await sql.run("DELETE FROM quotas WHERE seen_at < ?", [seenAt - QUOTA_LIFE_MS]);
  await sql.run(
    `INSERT INTO quotas (provider, account, windows, seen_at) VALUES (?, ?, ?, ?)
     ON CONFLICT (provider, account) DO UPDATE SET windows = excluded.windows, seen_at = excluded.seen_at
     WHERE excluded.seen_at >= quotas.seen_at`,
    [provider, account, JSON.stringify(windows), seenAt],
  );
});
