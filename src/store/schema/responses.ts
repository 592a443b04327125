export const responsesSchema = [
  // `body` is the response less its output. `history` is the key of the last segment of its input.
  `CREATE TABLE responses (
    tenant TEXT NOT NULL,
    id TEXT NOT NULL,
    thread TEXT NOT NULL,
    history TEXT,
    created_at BIGINT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (tenant, id)
  )`,
  "CREATE INDEX responses_by_thread ON responses (tenant, thread, history)",
  "CREATE INDEX responses_by_age ON responses (created_at)",
  `CREATE TABLE response_items (
    tenant TEXT NOT NULL,
    response TEXT NOT NULL,
    position INTEGER NOT NULL,
    thread TEXT NOT NULL,
    id TEXT,
    item TEXT NOT NULL,
    PRIMARY KEY (tenant, response, position)
  )`,
  "CREATE INDEX response_items_by_id ON response_items (tenant, id)",
  "CREATE INDEX response_items_by_thread ON response_items (tenant, thread)",
  // A run of input items, keyed by a digest of the whole input up to its end. Inputs that begin alike share segments.
  `CREATE TABLE response_segments (
    tenant TEXT NOT NULL,
    thread TEXT NOT NULL,
    key TEXT NOT NULL,
    parent TEXT,
    items TEXT NOT NULL,
    PRIMARY KEY (tenant, thread, key)
  )`,
  "CREATE INDEX response_segments_by_parent ON response_segments (tenant, thread, parent)",
];
