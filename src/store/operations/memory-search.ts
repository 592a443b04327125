import { type Memory, type MemoryScope, memoryRow, type ProjectMemoryStats } from "../records/memory.ts";
import { queryTerms } from "../search/query.ts";
import { type Candidate, type Postings, REACH, rank, shortlist, weigh } from "../search/ranking.ts";
import { snippetOf } from "../search/snippet.ts";
import { scopeTerm } from "../search/terms.ts";
import { read, type Sql, scan } from "../sql.ts";
import { inScope, loadMemories, placeholders, storableScope } from "./memory-rows.ts";
import { closestTo, type Meaning } from "./memory-vectors.ts";

export interface MemorySearch {
  readonly scope: MemoryScope;
  readonly query: string;
  /** Without it, the search goes by words alone. */
  readonly meaning?: Meaning;
  readonly limit: number;
  readonly offset?: number;
}

export interface MemoryHit extends Memory {
  readonly snippet: string;
}

/** How many of the best matches are ranked in their context. No page of hits reaches much further. */
const SHORTLIST = 200;
/** A term in more memories than this says next to nothing, and only its newest are read. */
const MAX_POSTINGS = 50_000;

/**
 * The index only answers which memories of a scope hold a term. Scores are ours, so they are the same on both
 * databases, and a word that is common in one project is still rare in another.
 */
export const searchMemories = scan(async (sql, search: MemorySearch): Promise<MemoryHit[]> => {
  const { scope, limit, offset = 0 } = search;
  const total = await countMemories(sql, scope);
  const postings = new Map<string, Postings>();
  for (const [term, share] of queryTerms(search.query)) {
    const ids = await holdersOf(sql, scope, term);
    if (ids.length > 0) postings.set(term, weigh(ids, share, total));
  }
  const closeness = search.meaning ? await closestTo(sql, scope, search.meaning) : new Map<number, number>();
  const ids = new Set([...shortlist([...postings.values()], SHORTLIST), ...closeness.keys()]);
  if (ids.size === 0) return [];

  const candidates = await withNeighbours(sql, scope, [...ids]);
  const page = rank(candidates, [...postings.values()], closeness).slice(offset, offset + limit);
  const memories = await loadMemories(
    sql,
    scope,
    page.map(({ id }) => id),
  );
  const weights = new Map([...postings].map(([term, { weight }]) => [term, weight]));
  return memories.map((memory) => ({ ...memory, snippet: snippetOf(memory.text, weights) }));
});

/** Leaves out an id that is unknown or out of scope, and so does not tell the two apart. */
export const fetchMemories = read((sql, { scope, ids }: { scope: MemoryScope; ids: readonly string[] }) =>
  loadMemories(
    sql,
    scope,
    ids.flatMap((id) => memoryRow(id) ?? []),
  ),
);

export const memoryStats = scan((sql, { tenant }: { tenant: string }) =>
  sql.all<ProjectMemoryStats>(
    `SELECT project, COUNT(DISTINCT thread) AS threads, COUNT(*) AS items, CAST(SUM(bytes) AS BIGINT) AS bytes,
       MIN(at) AS oldest, MAX(at) AS newest
     FROM memories WHERE tenant = ? GROUP BY project ORDER BY newest DESC`,
    [tenant],
  ),
);

export const memoryProjects = scan(async (sql, { tenant }: { tenant: string }) => {
  const rows = await sql.all<{ project: string | null }>(
    "SELECT DISTINCT project FROM memories WHERE tenant = ? UNION SELECT project FROM notes WHERE tenant = ?",
    [tenant, tenant],
  );
  return rows.map(({ project }) => project);
});

async function countMemories(sql: Sql, scope: MemoryScope): Promise<number> {
  const { condition, values } = inScope(scope);
  const [row] = await sql.all<{ total: number }>(`SELECT COUNT(*) AS total FROM memories WHERE ${condition}`, values);
  return row?.total ?? 0;
}

/** Terms hold only letters, digits and underscores, so quoting them is all the escaping that either syntax needs. */
async function holdersOf(sql: Sql, scope: MemoryScope, term: string): Promise<number[]> {
  // Projects that may not be shown are left out here, or their matches would crowd the others off the shortlist.
  const { tenant, thread, projects } = scope;
  const scopes = projects && thread === undefined ? projects.map((project) => ({ tenant, project })) : [scope];
  const within = scopes.map((one) => scopeTerm(storableScope(one)));
  if (within.length === 0) return [];
  // One JSON array instead of a row for each id, which would cost several times as much to read.
  const [row] =
    sql.dialect === "sqlite"
      ? await sql.all<{ ids: string | null }>(
          `SELECT json_group_array(rowid) AS ids FROM (
             SELECT rowid FROM memory_index WHERE memory_index MATCH ? ORDER BY rowid DESC LIMIT ${MAX_POSTINGS}
           )`,
          [`("${within.join('" OR "')}") AND "${term}"`],
        )
      : await sql.all<{ ids: string | null }>(
          `WITH holders AS MATERIALIZED (SELECT id FROM memories WHERE terms @@ CAST(? AS tsquery))
           SELECT CAST(json_agg(id) AS TEXT) AS ids
           FROM (SELECT id FROM holders ORDER BY id DESC LIMIT ${MAX_POSTINGS}) AS newest`,
          [`('${within.join("' | '")}') & '${term}'`],
        );
  return JSON.parse(row?.ids ?? "[]");
}

async function withNeighbours(sql: Sql, scope: MemoryScope, ids: readonly number[]): Promise<Candidate[]> {
  const { condition, values } = inScope(scope, "near");
  return sql.all<Candidate>(
    `WITH near AS MATERIALIZED (
       SELECT DISTINCT other.id, other.tenant, other.project, other.thread, other.position,
         other.role, other.digest, other.bytes
       FROM memories AS hit JOIN memories AS other ON other.tenant = hit.tenant AND other.thread = hit.thread
         AND other.position BETWEEN hit.position - ${REACH} AND hit.position + ${REACH}
       WHERE hit.id IN (${placeholders(ids)})
     )
     SELECT id, project, thread, position, role, digest, bytes FROM near WHERE ${condition}`,
    [...ids, ...values],
  );
}
