import { clustered, type Dialect } from "./dialect.ts";

const KEY = "tenant, key_id, project, provider, model, account";
const COUNTS = `turns, attempts, failed_attempts, uncached, cache_read, cache_write, output, cost, unpriced, answered,
  first_content_ms, duration_ms`;

/**
 * Usage gains a finer time and three more parts of its key. SQLite cannot change a key, so the rows move to a new table.
 * A thread is named by its epoch: the totals outlive a deleted thread, and keep nothing that tells which it was.
 */
export function usageSchema(dialect: Dialect): string[] {
  return [
    `CREATE TABLE usage_2 (
      at BIGINT NOT NULL,
      tenant TEXT NOT NULL,
      key_id TEXT NOT NULL,
      project TEXT NOT NULL,
      provider TEXT NOT NULL,
      model TEXT NOT NULL,
      account TEXT NOT NULL,
      epoch TEXT NOT NULL DEFAULT '',
      purpose TEXT NOT NULL DEFAULT '',
      cause TEXT NOT NULL DEFAULT '',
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
      misses BIGINT NOT NULL DEFAULT 0,
      missed_tokens BIGINT NOT NULL DEFAULT 0,
      miss_cost DOUBLE PRECISION NOT NULL DEFAULT 0,
      PRIMARY KEY (at, ${KEY}, epoch, purpose, cause)
    )${clustered(dialect)}`,
    `INSERT INTO usage_2 (at, ${KEY}, ${COUNTS}) SELECT hour, ${KEY}, ${COUNTS} FROM usage`,
    "DROP TABLE usage",
    "ALTER TABLE usage_2 RENAME TO usage",
    "CREATE INDEX threads_by_epoch ON threads (epoch)",
  ];
}
