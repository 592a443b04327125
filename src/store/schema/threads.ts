import type { Sql } from "../sql.ts";

export function threadsSchema(dialect: Sql["dialect"]): string[] {
  const clustered = dialect === "sqlite" ? " WITHOUT ROWID" : "";
  return [
    `CREATE TABLE threads (
      tenant TEXT NOT NULL,
      id TEXT NOT NULL,
      epoch TEXT NOT NULL,
      revision BIGINT NOT NULL DEFAULT 0,
      parent TEXT,
      protocol TEXT NOT NULL,
      project TEXT,
      directory TEXT,
      prompt TEXT,
      run TEXT,
      running INTEGER NOT NULL DEFAULT 0,
      recall INTEGER NOT NULL DEFAULT 0,
      no_store INTEGER NOT NULL DEFAULT 0,
      gateway_bound INTEGER NOT NULL DEFAULT 0,
      target TEXT,
      affinity TEXT NOT NULL DEFAULT '{}',
      created_at BIGINT NOT NULL,
      updated_at BIGINT NOT NULL,
      PRIMARY KEY (tenant, id)
    )${clustered}`,
    // The thread is part of the key, because a provider may hand the same id to two of them.
    `CREATE TABLE ledger (
      tenant TEXT NOT NULL,
      key TEXT NOT NULL,
      thread TEXT NOT NULL,
      issuer TEXT NOT NULL,
      used_at BIGINT NOT NULL,
      state TEXT,
      PRIMARY KEY (tenant, key, thread)
    )`,
    "CREATE INDEX ledger_by_thread ON ledger (tenant, thread)",
    "CREATE INDEX ledger_by_use ON ledger (used_at)",
    `CREATE TABLE withheld (
      tenant TEXT NOT NULL,
      thread TEXT NOT NULL,
      scope TEXT NOT NULL,
      key TEXT NOT NULL,
      reason TEXT NOT NULL,
      PRIMARY KEY (tenant, thread, scope, key)
    )${clustered}`,
    `CREATE TABLE splices (
      tenant TEXT NOT NULL,
      thread TEXT NOT NULL,
      id TEXT NOT NULL,
      position BIGINT NOT NULL,
      kind TEXT NOT NULL,
      state TEXT NOT NULL,
      origin TEXT,
      items TEXT NOT NULL,
      PRIMARY KEY (tenant, thread, id)
    )`,
    `CREATE TABLE splice_memories (
      tenant TEXT NOT NULL,
      thread TEXT NOT NULL,
      splice TEXT NOT NULL,
      memory TEXT NOT NULL,
      PRIMARY KEY (tenant, thread, splice, memory)
    )${clustered}`,
    "CREATE INDEX splice_memories_by_memory ON splice_memories (tenant, memory)",
    // `text` is a JSON string, since PostgreSQL's text cannot hold every character that a user's can.
    `CREATE TABLE inbox (
      tenant TEXT NOT NULL,
      thread TEXT NOT NULL,
      id TEXT NOT NULL,
      position BIGINT NOT NULL,
      delivery TEXT NOT NULL,
      run TEXT,
      state TEXT NOT NULL,
      splice TEXT,
      holder TEXT,
      created_at BIGINT NOT NULL,
      settled_at BIGINT,
      digest TEXT NOT NULL,
      text TEXT NOT NULL,
      PRIMARY KEY (tenant, thread, id)
    )`,
    "CREATE INDEX inbox_pending ON inbox (tenant, thread, position) WHERE state = 'pending'",
    // What a compaction blob stands for. `earlier` is the key of a blob that it took in.
    `CREATE TABLE compacted (
      tenant TEXT NOT NULL,
      key TEXT NOT NULL,
      thread TEXT NOT NULL,
      earlier TEXT,
      created_at BIGINT NOT NULL,
      transcript TEXT NOT NULL,
      PRIMARY KEY (tenant, key, thread)
    )`,
    "CREATE INDEX compacted_by_thread ON compacted (tenant, thread)",
  ];
}
