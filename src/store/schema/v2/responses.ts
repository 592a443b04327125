import { clustered, type Dialect } from "./dialect.ts";

export function responsesSchema(dialect: Dialect): string[] {
  return [
    // The providers' ids under which a response went out. A row outlives its response, since a client may still hold it.
    `CREATE TABLE response_ids (
      tenant TEXT NOT NULL,
      id TEXT NOT NULL,
      claimed_at BIGINT NOT NULL,
      PRIMARY KEY (tenant, id)
    )${clustered(dialect)}`,
    "CREATE INDEX response_ids_by_age ON response_ids (claimed_at)",
    "INSERT INTO response_ids (tenant, id, claimed_at) SELECT tenant, id, created_at FROM responses",
    // As a partial index it can serve no look-up by key. PostgreSQL preferred it, and read a whole thread for each link.
    "DROP INDEX response_segments_by_parent",
    "CREATE INDEX response_segments_by_parent ON response_segments (tenant, thread, parent) WHERE parent IS NOT NULL",
  ];
}
