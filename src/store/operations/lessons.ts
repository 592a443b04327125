import type { Lesson, NewLesson } from "../records/lessons.ts";
import { read, type Sql, write } from "../sql.ts";
import { whereAll } from "./lists.ts";

/** Clients choose the names of models and fields, so a tenant's lessons may not grow with those. */
const MAX_LESSONS = 500;

/**
 * A column for a query of `threads`, which changes whenever the tenant's lessons do, and is null while it has none. A
 * turn reads its thread anyway, and so learns at no cost whether another node has learnt or forgotten something.
 */
export const LESSONS_STAMP = `(SELECT CAST(SUM(learned_at % 1000000007) AS TEXT) || ' ' || CAST(COUNT(*) AS TEXT)
  FROM lessons WHERE lessons.tenant = threads.tenant)`;

export async function insertLessons(sql: Sql, tenant: string, at: number, lessons: readonly NewLesson[]) {
  for (const { id, scope, mend, provider, model } of lessons) {
    await sql.run(
      `INSERT INTO lessons (tenant, id, scope, mend, provider, model, learned_at) VALUES (?, ?, ?, ?, ?, ?, ?)
       ON CONFLICT (tenant, id) DO UPDATE SET provider = excluded.provider, learned_at = excluded.learned_at`,
      [tenant, id, scope, mend, provider, model, at],
    );
  }
  await sql.run(
    `DELETE FROM lessons WHERE tenant = ?
     AND id NOT IN (SELECT id FROM lessons WHERE tenant = ? ORDER BY learned_at DESC, id LIMIT ${MAX_LESSONS})`,
    [tenant, tenant],
  );
}

/** For a job outside any turn. A turn's lessons commit with it. */
export const saveLessons = write((sql, saved: { tenant: string; at: number; lessons: readonly NewLesson[] }) =>
  insertLessons(sql, saved.tenant, saved.at, saved.lessons),
);

export interface LessonQuery {
  readonly tenant: string;
  readonly id?: string;
  readonly provider?: string;
  readonly model?: string;
}

const matching = ({ tenant, id, provider, model }: LessonQuery) =>
  whereAll([
    ["tenant = ?", tenant],
    ["id = ?", id],
    ["provider = ?", provider],
    ["model = ?", model],
  ]);

/** Newest first, those that have expired too: a thread that began in their time still follows them. */
export const listLessons = read((sql, query: LessonQuery) => {
  const { where, values } = matching(query);
  return sql.all<Lesson>(
    `SELECT id, scope, mend, provider, model, learned_at AS "learnedAt" FROM lessons ${where} ORDER BY learned_at DESC, id`,
    values,
  );
});

export const forgetLessons = write((sql, query: LessonQuery) => {
  const { where, values } = matching(query);
  return sql.run(`DELETE FROM lessons ${where}`, values);
});
