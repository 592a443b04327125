import { type Memory, type MemoryScope, memoryId } from "../records/memory.ts";
import type { Sql, SqlValue } from "../sql.ts";

const MAX_PROJECT_LENGTH = 512;

/** PostgreSQL refuses NUL, and neither database can hold a lone surrogate. */
export const storable = (text: string): string => text.toWellFormed().replaceAll("\0", "\ufffd");

/** A scope as its rows spell it. A project's name comes from the client, and has to fit in an index entry. */
export function storableScope({ tenant, project, thread }: MemoryScope): MemoryScope {
  return {
    tenant,
    project: project && storable(project.slice(0, MAX_PROJECT_LENGTH)),
    thread: thread && storable(thread),
  };
}

export function inScope(scope: MemoryScope, table = "memories"): { condition: string; values: SqlValue[] } {
  const fields = Object.entries(storableScope(scope)).filter(([, value]) => value !== undefined);
  return {
    condition: fields.map(([column]) => `${table}.${column} = ?`).join(" AND "),
    values: fields.map(([, value]) => value),
  };
}

export const placeholders = (values: readonly unknown[]): string => values.map(() => "?").join(", ");

export function* batchesOf<T>(values: readonly T[], size: number): Generator<T[]> {
  for (let start = 0; start < values.length; start += size) yield values.slice(start, start + size);
}

/** The memories with these row ids that are in scope, in the order asked for. */
export async function loadMemories(sql: Sql, scope: MemoryScope, ids: readonly number[]): Promise<Memory[]> {
  if (ids.length === 0) return [];
  const { condition, values } = inScope(scope, "chosen");
  // Materialized, so that no planner prefers an index on the scope to the primary key.
  const rows = await sql.all<Omit<Memory, "id"> & { id: number }>(
    `WITH chosen AS MATERIALIZED (
       SELECT id, tenant, project, thread, role, at, text FROM memories WHERE id IN (${placeholders(ids)})
     )
     SELECT id, project, thread, role, at, text FROM chosen WHERE ${condition}`,
    [...ids, ...values],
  );
  return rows.sort((a, b) => ids.indexOf(a.id) - ids.indexOf(b.id)).map((row) => ({ ...row, id: memoryId(row.id) }));
}
