export const keysSchema = [
  // `models` is a JSON array. The window counts the requests of the minute that began at `window_at`.
  `CREATE TABLE client_keys (
    id TEXT NOT NULL PRIMARY KEY,
    digest TEXT NOT NULL UNIQUE,
    tenant TEXT NOT NULL,
    name TEXT,
    models TEXT,
    requests_per_minute INTEGER,
    concurrency INTEGER,
    daily_cap_usd DOUBLE PRECISION,
    created_at BIGINT NOT NULL,
    revoked_at BIGINT,
    window_at BIGINT NOT NULL DEFAULT 0,
    window_requests INTEGER NOT NULL DEFAULT 0
  )`,
  // One row for each running turn of a key that limits them. Those of a node that died run out.
  `CREATE TABLE key_leases (
    key_id TEXT NOT NULL,
    turn TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    PRIMARY KEY (key_id, turn)
  )`,
];
