import { DAY_MS } from "../records/calendar.ts";
import type { TurnRecord } from "../records/turn.ts";
import { type Cursor, matchesTurn, type TurnFilter } from "../records/turn-filter.ts";
import { type Sql, type SqlValue, scan } from "../sql.ts";
import { likeEscaped, whereAll } from "./lists.ts";

const BATCH = 250;

export interface TurnSearch extends TurnFilter {
  readonly order: "newest" | "cost";
  readonly idPrefix?: string;
  readonly after?: Cursor;
  readonly limit: number;
  readonly offset: number;
}

export interface FoundTurns {
  readonly turns: TurnRecord[];
  /** Absent on the last page. */
  readonly next?: Cursor;
}

type Ranked = Cursor & { readonly turn: TurnRecord };

/** Records are JSON, and few enough to read through. So one filter serves both databases, and running turns too. */
export const findTurns = scan(async (sql, search: TurnSearch): Promise<FoundTurns> => {
  const end = search.offset + search.limit;
  const found = await (search.order === "cost" ? costliest : newest)(sql, search, end + 1);
  const last = found.length > end ? found[end - 1] : undefined;
  return {
    turns: found.slice(search.offset, end).map(({ turn }) => turn),
    next: last && { rank: last.rank, id: last.id },
  };
});

async function newest(sql: Sql, search: TurnSearch, count: number): Promise<Ranked[]> {
  const found: Ranked[] = [];
  for await (const batch of matchingBatches(sql, search, search.after)) {
    if (found.push(...batch) >= count) break;
  }
  return found;
}

async function costliest(sql: Sql, search: TurnSearch, count: number): Promise<Ranked[]> {
  const order = (a: Cursor, b: Cursor) => b.rank - a.rank || Number(a.id > b.id) - Number(a.id < b.id);
  const { after } = search;
  let found: Ranked[] = [];
  for await (const batch of matchingBatches(sql, search, undefined)) {
    const priced = batch
      .map(({ id, turn }) => ({ id, turn, rank: turn.attempts.reduce((sum, { cost }) => sum + (cost ?? 0), 0) }))
      .filter((row) => after === undefined || order(after, row) < 0);
    found = [...found, ...priced].sort(order).slice(0, count);
  }
  return found;
}

/** Newest first. */
async function* matchingBatches(sql: Sql, search: TurnSearch, start: Cursor | undefined): AsyncGenerator<Ranked[]> {
  const { tenant, thread, since, until, idPrefix } = search;
  let after = start;
  do {
    const { where, values }: { where: string; values: SqlValue[] } = whereAll([
      ["tenant = ?", tenant],
      ["thread = ?", thread],
      // The index is by a turn's start, and the filter by its end.
      ["started_at >= ?", since && since - DAY_MS],
      ["started_at < ?", until],
      ["id LIKE ? ESCAPE '!'", idPrefix && `${likeEscaped(idPrefix)}%`],
      ["started_at <= ? AND (started_at < ? OR id > ?)", after?.rank, after?.rank, after?.id],
    ]);
    const rows = await sql.all<Cursor & { record: string }>(
      `SELECT id, started_at AS rank, record FROM turns ${where} ORDER BY started_at DESC, id LIMIT ${BATCH}`,
      values,
    );
    yield rows
      .map(({ id, rank, record }): Ranked => ({ id, rank, turn: JSON.parse(record) }))
      .filter(({ turn }) => matchesTurn(turn, search));
    after = rows[BATCH - 1];
  } while (after !== undefined);
}
