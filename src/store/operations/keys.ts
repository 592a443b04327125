import type { ClientKey } from "../records/keys.ts";
import { read, type Sql, type SqlValue, scan, write } from "../sql.ts";

const WINDOW_MS = 60_000;

async function selectKeys(sql: Sql, clause: string, values: readonly SqlValue[] = []): Promise<ClientKey[]> {
  const rows = await sql.all<Omit<ClientKey, "models"> & { models: string | null }>(
    `SELECT id, tenant, name, models, requests_per_minute AS "requestsPerMinute", concurrency,
       daily_cap_usd AS "dailyCapUsd", created_at AS "createdAt", revoked_at AS "revokedAt"
     FROM client_keys ${clause}`,
    values,
  );
  return rows.map((row) => ({ ...row, models: row.models === null ? null : JSON.parse(row.models) }));
}

export const findKey = read(async (sql, digest: string) => (await selectKeys(sql, "WHERE digest = ?", [digest])).at(0));

export const getKey = read(async (sql, id: string) => (await selectKeys(sql, "WHERE id = ?", [id])).at(0));

export const listKeys = scan<void, ClientKey[]>((sql) => selectKeys(sql, "ORDER BY created_at, id"));

/** Revoked keys count, so that revoking the last one does not open the gateway to all. */
export const hasKeys = read<void, boolean>(
  async (sql) => (await sql.all("SELECT 1 FROM client_keys LIMIT 1")).length > 0,
);

export const addKey = write(async (sql, { key, digest }: { key: ClientKey; digest: string }) => {
  await sql.run(
    `INSERT INTO client_keys
       (id, digest, tenant, name, models, requests_per_minute, concurrency, daily_cap_usd, created_at)
     VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`,
    [
      ...[key.id, digest, key.tenant, key.name, key.models && JSON.stringify(key.models)],
      ...[key.requestsPerMinute, key.concurrency, key.dailyCapUsd, key.createdAt],
    ],
  );
});

/** False if there is no such key. */
export const revokeKey = write(
  async (sql, { id, at }: { id: string; at: number }) =>
    (await sql.run("UPDATE client_keys SET revoked_at = COALESCE(revoked_at, ?) WHERE id = ?", [at, id])) > 0,
);

/** False if there is no such key. */
export const eraseKey = write(async (sql, id: string) => {
  const erased = await sql.run("DELETE FROM client_keys WHERE id = ?", [id]);
  await sql.run("DELETE FROM key_leases WHERE key_id = ?", [id]);
  return erased > 0;
});

export interface Lease {
  readonly keyId: string;
  readonly turn: string;
  readonly expiresAt: number;
}

export type KeyAdmission =
  | { readonly outcome: "admitted" | "concurrency" | "unknown" }
  | { readonly outcome: "rate"; readonly retryAfterMs: number };

/** Counts a turn against its key's limits, which all nodes share. One that is refused counts against nothing. */
export const admitKeyTurn = write(async (sql, input: Lease & { at: number }): Promise<KeyAdmission> => {
  const { keyId, at } = input;
  // An update, for its row lock.
  const [key] = await sql.all<{ rate: number | null; concurrency: number | null; since: number; used: number }>(
    `UPDATE client_keys SET window_at = window_at WHERE id = ?
     RETURNING requests_per_minute AS rate, concurrency, window_at AS since, window_requests AS used`,
    [keyId],
  );
  if (key === undefined) return { outcome: "unknown" };
  const { since, used } = at - key.since >= WINDOW_MS ? { since: at, used: 0 } : key;
  if (key.rate !== null && used >= key.rate) return { outcome: "rate", retryAfterMs: since + WINDOW_MS - at };
  if (key.concurrency !== null) {
    await sql.run("DELETE FROM key_leases WHERE key_id = ? AND expires_at <= ?", [keyId, at]);
    const [held] = await sql.all<{ n: number }>("SELECT COUNT(*) AS n FROM key_leases WHERE key_id = ?", [keyId]);
    if ((held?.n ?? 0) >= key.concurrency) return { outcome: "concurrency" };
    await sql.run("INSERT INTO key_leases (key_id, turn, expires_at) VALUES (?, ?, ?)", [
      keyId,
      input.turn,
      input.expiresAt,
    ]);
  }
  await sql.run("UPDATE client_keys SET window_at = ?, window_requests = ? WHERE id = ?", [since, used + 1, keyId]);
  return { outcome: "admitted" };
});

export const renewKeyLease = write(async (sql, { keyId, turn, expiresAt }: Lease) => {
  await sql.run("UPDATE key_leases SET expires_at = ? WHERE key_id = ? AND turn = ?", [expiresAt, keyId, turn]);
});

export const releaseKeyLease = write(async (sql, { keyId, turn }: Omit<Lease, "expiresAt">) => {
  await sql.run("DELETE FROM key_leases WHERE key_id = ? AND turn = ?", [keyId, turn]);
});
