import type { MemoryScope } from "../records/memory.ts";
import { bestSketches, closenessOf, quantized, sketchOf } from "../search/vectors.ts";
import { read, type Sql, scan, write } from "../sql.ts";
import { inScope, placeholders } from "./memory-rows.ts";

/** A query as one model embedded it. Only vectors of that model can be compared with it. */
export interface Meaning {
  readonly model: string;
  readonly vector: Float32Array;
}

/** How many of a thread's messages have a vector of one model and length, or have none. */
export interface VectorCount {
  readonly tenant: string;
  readonly project: string | null;
  readonly thread: string;
  readonly model: string | null;
  readonly dimensions: number | null;
  readonly messages: number;
}

/** Tool traffic is twenty times the text of the messages, and is mostly looked for by a name that stands in it. */
const IS_MESSAGE = "memories.role IN ('user', 'assistant')";
const WITH_VECTORS = "memories LEFT JOIN memory_vectors AS vectors ON vectors.memory = memories.id";
/** In a larger scope, older messages are found by their words alone. */
const MAX_SKETCHES = 200_000;
const COMPARED = 400;

/** The memories in scope that are closest to a query in meaning, the closest first, each with a number from 1 to 0. */
export async function closestTo(
  sql: Sql,
  scope: MemoryScope,
  { model, vector }: Meaning,
): Promise<Map<number, number>> {
  const { thread, ...wider } = scope;
  const own = inScope(wider, "vectors");
  const ofThread = thread === undefined ? undefined : inScope({ tenant: scope.tenant, thread });
  const [row] = await sql.all<{ sketches: string | null }>(
    `SELECT ${sql.dialect === "sqlite" ? "group_concat" : "string_agg"}(sketch, '') AS sketches FROM (
       SELECT sketch FROM memory_vectors AS vectors WHERE model = ? AND dimensions = ? AND ${own.condition}
       ${ofThread ? `AND memory IN (SELECT id FROM memories WHERE ${ofThread.condition})` : ""}
       ORDER BY memory DESC LIMIT ${MAX_SKETCHES}
     ) AS newest`,
    [model, vector.length, ...own.values, ...(ofThread?.values ?? [])],
  );
  const ids = bestSketches(row?.sketches ?? "", vector, COMPARED);
  if (ids.length === 0) return new Map();
  const rows = await sql.all<{ id: number; model: string; vector: Uint8Array }>(
    `SELECT memory AS id, model, vector FROM memory_vectors WHERE memory IN (${placeholders(ids)}) ORDER BY memory DESC`,
    ids,
  );
  // On PostgreSQL, another model's vector may have replaced one since the first statement.
  return closenessOf(
    vector,
    rows.filter((found) => found.model === model && found.vector.length === vector.length),
  );
}

export const lastMemoryId = read<void, number>(async (sql) => {
  const [row] = await sql.all<{ id: number | null }>("SELECT MAX(id) AS id FROM memories");
  return row?.id ?? 0;
});

/** Counts the messages with an id above `after`, of one tenant or of all. The latest threads come first. */
export const countVectors = scan((sql, { tenant, after }: { tenant?: string; after: number }) =>
  sql.all<VectorCount>(
    `SELECT memories.tenant, memories.project, thread, model, dimensions, COUNT(*) AS messages FROM ${WITH_VECTORS}
     WHERE memories.id > ? AND ${IS_MESSAGE} ${tenant === undefined ? "" : "AND memories.tenant = ?"}
     GROUP BY memories.tenant, memories.project, thread, model, dimensions ORDER BY MAX(memories.id) DESC`,
    tenant === undefined ? [after] : [after, tenant],
  ),
);

interface Wanted {
  readonly scope: MemoryScope;
  readonly model: string;
  /** The length of the model's vectors, if it is known. */
  readonly dimensions: number | undefined;
  readonly limit: number;
  readonly characters: number;
}

/** The starts of the messages in scope that this model has neither embedded nor refused. */
export const messagesToEmbed = scan((sql, { scope, model, dimensions, limit, characters }: Wanted) => {
  const { condition, values } = inScope(scope);
  return sql.all<{ id: number; text: string }>(
    `SELECT id, substr(text, 1, ?) AS text FROM ${WITH_VECTORS}
     WHERE ${condition} AND ${IS_MESSAGE}
       AND (model IS NULL OR model <> ? ${dimensions === undefined ? "" : "OR dimensions NOT IN (0, ?)"})
     ORDER BY position LIMIT ?`,
    [characters, ...values, model, ...(dimensions === undefined ? [] : [dimensions]), limit],
  );
});

/** A memory that has been forgotten while it was being embedded gets no vector. */
export const saveVectors = {
  ...write(async (sql, input: { model: string; vectors: readonly { id: number; vector: Float32Array }[] }) => {
    for (const { id, vector } of input.vectors) {
      await sql.run(
        `INSERT INTO memory_vectors (memory, tenant, project, model, dimensions, sketch, vector)
         SELECT id, tenant, project, ?, ?, ?, ? FROM memories WHERE id = ? ${sql.dialect === "postgres" ? "FOR KEY SHARE" : ""}
         ON CONFLICT (memory) DO UPDATE
         SET model = excluded.model, dimensions = excluded.dimensions, sketch = excluded.sketch, vector = excluded.vector`,
        [input.model, vector.length, sketchOf(id, vector), quantized(vector), id],
      );
    }
  }),
  mayDeferFlush: () => true,
};

/** Takes or renews the right to embed, and resolves to whether `holder` has it. An `until` in the past gives it up. */
export const leaseEmbedding = {
  ...write(async (sql, { holder, now, until }: { holder: string; now: number; until: number }) => {
    const changed = await sql.run(
      `INSERT INTO embedding_lease (id, holder, expires_at) VALUES (1, ?, ?)
       ON CONFLICT (id) DO UPDATE SET holder = excluded.holder, expires_at = excluded.expires_at
       WHERE embedding_lease.holder = excluded.holder OR embedding_lease.expires_at <= ?`,
      [holder, until, now],
    );
    return changed > 0;
  }),
  mayDeferFlush: () => true,
};
