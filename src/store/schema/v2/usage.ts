import { clustered, type Dialect } from "./dialect.ts";

const OLD_KEY = "tenant, key_id, project, provider, model, account";
const OLD_COUNTS = `turns, attempts, failed_attempts, uncached, cache_read, cache_write, output, cost, unpriced, answered,
  first_content_ms, duration_ms`;

const KEY = `at, ${OLD_KEY}, purpose, cause`;
const COLUMNS = `
  at BIGINT NOT NULL,
  tenant TEXT NOT NULL,
  key_id TEXT NOT NULL,
  project TEXT NOT NULL,
  provider TEXT NOT NULL,
  model TEXT NOT NULL,
  account TEXT NOT NULL,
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
  miss_cost DOUBLE PRECISION NOT NULL DEFAULT 0`;

export function usageSchema(dialect: Dialect): string[] {
  return [
    // Usage gains a finer time, a purpose and a cause. SQLite cannot change a key, so the rows move to a new table.
    `CREATE TABLE usage_2 (${COLUMNS}, PRIMARY KEY (${KEY}))${clustered(dialect)}`,
    `INSERT INTO usage_2 (at, ${OLD_KEY}, ${OLD_COUNTS}) SELECT hour, ${OLD_KEY}, ${OLD_COUNTS} FROM usage`,
    "DROP TABLE usage",
    "ALTER TABLE usage_2 RENAME TO usage",
    // The same again for each thread. It stands apart since clients decide how many threads there are, and the totals
    // behind the caps must stay few. A thread is named by its epoch, which tells nothing once the thread is deleted.
    `CREATE TABLE thread_usage (${COLUMNS}, epoch TEXT NOT NULL, PRIMARY KEY (${KEY}, epoch))${clustered(dialect)}`,
    "CREATE INDEX threads_by_epoch ON threads (epoch)",
  ];
}
