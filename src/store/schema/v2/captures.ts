export function capturesSchema(): string[] {
  return [
    // Digests of the thread's latest request, which tell why the next one missed the provider's cache.
    `CREATE TABLE cache_prints (
      tenant TEXT NOT NULL,
      thread TEXT NOT NULL,
      at BIGINT NOT NULL,
      print TEXT NOT NULL,
      PRIMARY KEY (tenant, thread)
    )`,
    // Set once something of the thread has been forgotten, since its client will send that again.
    "ALTER TABLE threads ADD COLUMN uncaptured INTEGER NOT NULL DEFAULT 0",
    // `parts` lists the keys that `manifest` names. `added` counts the row's own bytes and those of the parts it brought.
    `CREATE TABLE captures (
      turn TEXT NOT NULL PRIMARY KEY,
      tenant TEXT NOT NULL,
      thread TEXT NOT NULL,
      position BIGINT NOT NULL,
      is_main INTEGER NOT NULL,
      at BIGINT NOT NULL,
      bytes BIGINT NOT NULL,
      added BIGINT NOT NULL,
      parts TEXT NOT NULL,
      manifest TEXT NOT NULL
    )`,
    "CREATE INDEX captures_by_thread ON captures (tenant, thread, position)",
    "CREATE INDEX captures_by_age ON captures (at, position, bytes)",
    // A piece of a request or a reply, held once for its thread. A list has the keys of its `members` in place of a text.
    `CREATE TABLE capture_parts (
      tenant TEXT NOT NULL,
      thread TEXT NOT NULL,
      key TEXT NOT NULL,
      bytes BIGINT NOT NULL,
      members TEXT,
      text TEXT NOT NULL,
      PRIMARY KEY (tenant, thread, key)
    )`,
    "CREATE INDEX capture_parts_by_size ON capture_parts (bytes)",
  ];
}
