import type { AccountKey, StoredAccount } from "../records/accounts.ts";
import { read, type Sql, type SqlValue, write } from "../sql.ts";

/** The lease that a crash abandoned, and one more. */
const MAX_LEASES = 2;
const SAME_TOKENS = "provider = ? AND id = ? AND version = ?";

type Tokens = AccountKey & { readonly version: string };

export async function selectAccounts(sql: Sql, where = "", values: SqlValue[] = []): Promise<StoredAccount[]> {
  const rows = await sql.all<Omit<StoredAccount, "needsLogin"> & { needsLogin: number }>(
    `SELECT provider, id, label, secret, version, needs_login AS "needsLogin" FROM accounts ${where}
     ORDER BY added_at, id`,
    values,
  );
  return rows.map((row) => ({ ...row, needsLogin: row.needsLogin === 1 }));
}

export const readAccount = read(async (sql, { provider, id }: AccountKey) => {
  const [account] = await selectAccounts(sql, "WHERE provider = ? AND id = ?", [provider, id]);
  return account;
});

/** Signing in again replaces the tokens and keeps the account's place in its pool. */
export const saveAccount = write(async (sql, account: Omit<StoredAccount, "needsLogin"> & { now: number }) => {
  const { provider, id, label, secret, version, now } = account;
  await sql.run(
    `INSERT INTO accounts (provider, id, label, secret, version, added_at) VALUES (?, ?, ?, ?, ?, ?)
     ON CONFLICT (provider, id) DO UPDATE SET label = excluded.label, secret = excluded.secret,
       version = excluded.version, leases = 0, lease_until = 0, needs_login = 0`,
    [provider, id, label, secret, version, now],
  );
  await sql.run("DELETE FROM cooldowns WHERE provider = ? AND account = ?", [provider, id]);
});

export const removeAccount = write(async (sql, { provider, id }: AccountKey) => {
  await sql.run("DELETE FROM cooldowns WHERE provider = ? AND account = ?", [provider, id]);
  await sql.run("DELETE FROM quotas WHERE provider = ? AND account = ?", [provider, id]);
  return (await sql.run("DELETE FROM accounts WHERE provider = ? AND id = ?", [provider, id])) > 0;
});

/** Whether the caller alone may now spend this version's refresh token. */
export const leaseRefresh = write(async (sql, input: Tokens & { now: number; until: number }) => {
  const free = `${SAME_TOKENS} AND needs_login = 0 AND lease_until <= ?`;
  const values = [input.provider, input.id, input.version, input.now];
  await sql.run(`UPDATE accounts SET needs_login = 1 WHERE ${free} AND leases >= ${MAX_LEASES}`, values);
  const lease = `UPDATE accounts SET leases = leases + 1, lease_until = ? WHERE ${free}`;
  return (await sql.run(lease, [input.until, ...values])) > 0;
});

/** False if the account was removed or signed in anew meanwhile. */
export const finishRefresh = write(async (sql, input: Tokens & { secret: string; nextVersion: string }) => {
  const changed = await sql.run(
    `UPDATE accounts SET secret = ?, version = ?, leases = 0, lease_until = 0, needs_login = 0 WHERE ${SAME_TOKENS}`,
    [input.secret, input.nextVersion, input.provider, input.id, input.version],
  );
  return changed > 0;
});

const RELEASES = {
  /** The token is known not to have been spent, so the lease does not count. */
  unspent: "leases = leases - 1, lease_until = 0",
  unknown: "lease_until = 0",
  refused: "needs_login = 1, lease_until = 0",
};

export const releaseRefresh = write(async (sql, input: Tokens & { until: number; outcome: keyof typeof RELEASES }) => {
  const values = [input.provider, input.id, input.version, input.until];
  await sql.run(`UPDATE accounts SET ${RELEASES[input.outcome]} WHERE ${SAME_TOKENS} AND lease_until = ?`, values);
});
