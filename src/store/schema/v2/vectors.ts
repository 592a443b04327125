import { bytesType, type Dialect } from "./dialect.ts";

/** A message has at most one vector, from the model that embedded it last. One that the model refused has 0 dimensions. */
export function vectorsSchema(dialect: Dialect): string[] {
  const isSqlite = dialect === "sqlite";
  const goesWithItsMemory = `CREATE TRIGGER memories_lose_vectors AFTER DELETE ON memories BEGIN
      DELETE FROM memory_vectors WHERE memory = old.id;
    END`;
  return [
    `CREATE TABLE memory_vectors (
      memory ${isSqlite ? "INTEGER PRIMARY KEY" : "BIGINT PRIMARY KEY REFERENCES memories (id) ON DELETE CASCADE"},
      tenant TEXT NOT NULL,
      project TEXT,
      model TEXT NOT NULL,
      dimensions INTEGER NOT NULL,
      sketch TEXT NOT NULL,
      vector ${bytesType(dialect)} NOT NULL
    )`,
    // A search reads every sketch in its scope, and finds them all here without touching the larger vectors.
    "CREATE INDEX memory_sketches ON memory_vectors (tenant, model, dimensions, project, memory, sketch)",
    ...(isSqlite ? [goesWithItsMemory] : []),
    // Which node is embedding, so that no text is paid for twice.
    "CREATE TABLE embedding_lease (id INTEGER PRIMARY KEY, holder TEXT NOT NULL, expires_at BIGINT NOT NULL)",
  ];
}
