export function accountsSchema(): string[] {
  return [
    `CREATE TABLE accounts (
      provider TEXT NOT NULL,
      id TEXT NOT NULL,
      label TEXT NOT NULL,
      secret TEXT NOT NULL,
      version TEXT NOT NULL,
      leases INTEGER NOT NULL DEFAULT 0,
      lease_until BIGINT NOT NULL DEFAULT 0,
      needs_login INTEGER NOT NULL DEFAULT 0,
      added_at BIGINT NOT NULL,
      PRIMARY KEY (provider, id)
    )`,
    // Cooldowns and quota have tables of their own, so that writing them can never undo a token's refresh.
    `CREATE TABLE cooldowns (
      provider TEXT NOT NULL,
      account TEXT NOT NULL,
      model TEXT NOT NULL,
      reason TEXT NOT NULL,
      firm INTEGER NOT NULL,
      started_at BIGINT NOT NULL,
      check_at BIGINT NOT NULL,
      ends_at BIGINT NOT NULL,
      PRIMARY KEY (provider, account, model)
    )`,
    `CREATE TABLE quotas (
      provider TEXT NOT NULL,
      account TEXT NOT NULL,
      windows TEXT NOT NULL,
      seen_at BIGINT NOT NULL,
      PRIMARY KEY (provider, account)
    )`,
    `CREATE TABLE settings (
      name TEXT NOT NULL PRIMARY KEY,
      revision BIGINT NOT NULL,
      value TEXT NOT NULL
    )`,
  ];
}
