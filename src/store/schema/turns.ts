import type { Sql } from "../sql.ts";

export function turnsSchema(dialect: Sql["dialect"]): string[] {
  // PostgreSQL may save a record while it deletes the record's thread. The cascade catches that one.
  const ownedByThread =
    dialect === "postgres" ? ", FOREIGN KEY (tenant, thread) REFERENCES threads (tenant, id) ON DELETE CASCADE" : "";
  return [
    `CREATE TABLE turns (
      id TEXT NOT NULL PRIMARY KEY,
      tenant TEXT NOT NULL,
      thread TEXT,
      started_at BIGINT NOT NULL,
      record TEXT NOT NULL${ownedByThread}
    )`,
    "CREATE INDEX turns_by_start ON turns (started_at)",
    "CREATE INDEX turns_by_thread ON turns (tenant, thread, started_at)",
    `CREATE TABLE usage (
      hour BIGINT NOT NULL,
      tenant TEXT NOT NULL,
      key_id TEXT NOT NULL,
      project TEXT NOT NULL,
      provider TEXT NOT NULL,
      model TEXT NOT NULL,
      account TEXT NOT NULL,
      turns BIGINT NOT NULL,
      attempts BIGINT NOT NULL,
      failed_attempts BIGINT NOT NULL,
      uncached BIGINT NOT NULL,
      cache_read BIGINT NOT NULL,
      cache_write BIGINT NOT NULL,
      output BIGINT NOT NULL,
      cost DOUBLE PRECISION NOT NULL,
      unpriced BIGINT NOT NULL,
      answered BIGINT NOT NULL,
      first_content_ms BIGINT NOT NULL,
      duration_ms BIGINT NOT NULL,
      PRIMARY KEY (hour, tenant, key_id, project, provider, model, account)
    )${dialect === "sqlite" ? " WITHOUT ROWID" : ""}`,
  ];
}
