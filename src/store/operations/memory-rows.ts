import { type Memory, type MemoryScope, memoryId } from "../records/memory.ts";
import type { Sql, SqlValue } from "../sql.ts";

type MemoryRow = Omit<Memory, "id" | "previous" | "next"> & {
  id: number;
  previous: number | null;
  next: number | null;
};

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
  const conditions = fields.map(([column, value]) => `${table}.${column} ${value === null ? "IS NULL" : "= ?"}`);
  // No project has the empty name, so that can stand for none.
  const shown = scope.projects?.map((project) => project ?? "") ?? [];
  if (scope.projects)
    conditions.push(shown.length > 0 ? `COALESCE(${table}.project, '') IN (${placeholders(shown)})` : "FALSE");
  return { condition: conditions.join(" AND "), values: [...fields.flatMap(([, value]) => value ?? []), ...shown] };
}

export const placeholders = (values: readonly unknown[]): string => values.map(() => "?").join(", ");

export function* batchesOf<T>(values: readonly T[], size: number): Generator<T[]> {
  for (let start = 0; start < values.length; start += size) yield values.slice(start, start + size);
}

/** The memories with these row ids that are in scope, in the order asked for. */
export async function loadMemories(sql: Sql, scope: MemoryScope, ids: readonly number[]): Promise<Memory[]> {
  if (ids.length === 0) return [];
  const { condition, values } = inScope(scope, "chosen");
  const beside = (side: "-" | "+") =>
    `SELECT id FROM memories
     WHERE tenant = chosen.tenant AND thread = chosen.thread AND position = chosen.position ${side} 1 LIMIT 1`;
  // Materialized, so that no planner prefers an index on the scope to the primary key.
  const rows = await sql.all<MemoryRow>(
    `WITH chosen AS MATERIALIZED (
       SELECT id, tenant, project, thread, position, role, at, text FROM memories WHERE id IN (${placeholders(ids)})
     )
     SELECT id, project, thread, role, at, text, (${beside("-")}) AS previous, (${beside("+")}) AS next
     FROM chosen WHERE ${condition}`,
    [...ids, ...values],
  );
  const named = (row: number | null) => (row === null ? null : memoryId(row));
  return rows
    .sort((a, b) => ids.indexOf(a.id) - ids.indexOf(b.id))
    .map((row) => ({ ...row, id: memoryId(row.id), previous: named(row.previous), next: named(row.next) }));
}
