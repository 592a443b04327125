import type { Dialect } from "./dialect.ts";

/** A memory whose `terms` are empty is waiting to be indexed. Any other has at least those of its scope. */
export function memoryTermsSchema(dialect: Dialect): string[] {
  const waiting = "CREATE INDEX memories_without_terms ON memories (id) WHERE terms = ''";
  if (dialect === "postgres") return [waiting];
  return [
    waiting,
    `CREATE TRIGGER memories_indexed_late AFTER UPDATE OF terms ON memories BEGIN
      INSERT INTO memory_index (memory_index, rowid, terms) VALUES ('delete', old.id, old.terms);
      INSERT INTO memory_index (rowid, terms) VALUES (new.id, new.terms);
    END`,
  ];
}
