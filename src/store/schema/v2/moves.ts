/** What lets a thread wait out a limit and change its target, and lets its user hear of both. */
export function movesSchema(): string[] {
  return [
    "ALTER TABLE threads ADD COLUMN launch TEXT",
    // Both are JSON, and are read with the thread, so they cost a turn no query of their own.
    "ALTER TABLE threads ADD COLUMN waiting TEXT",
    "ALTER TABLE threads ADD COLUMN pin TEXT",
    "CREATE INDEX threads_by_launch ON threads (tenant, launch) WHERE launch IS NOT NULL",
    "ALTER TABLE cooldowns ADD COLUMN stated INTEGER NOT NULL DEFAULT 1",
    `CREATE TABLE moves (
      tenant TEXT NOT NULL,
      thread TEXT NOT NULL,
      revision BIGINT NOT NULL,
      at BIGINT NOT NULL,
      from_target TEXT NOT NULL,
      to_target TEXT NOT NULL,
      reason TEXT NOT NULL,
      launch TEXT,
      told INTEGER NOT NULL DEFAULT 0,
      PRIMARY KEY (tenant, thread, revision)
    )`,
  ];
}
