import Database from "better-sqlite3";
import type { Project } from "./corpus.ts";

/** The baseline: FTS5's own tokenizer and BM25, with every word of the query OR-ed. */
export function plainSearchOver(project: Project): (query: string) => string[] {
  const database = new Database(":memory:");
  database.exec("CREATE VIRTUAL TABLE plain USING fts5 (text)");
  const insert = database.prepare("INSERT INTO plain (text) VALUES (?)");
  for (const { text } of project.threads.flat()) insert.run(text);
  const search = database.prepare<[string], string>("SELECT text FROM plain(?) ORDER BY rank LIMIT 10").pluck();
  return (query) => search.all(anyOf(query.match(/[\p{L}\p{N}]+/gu) ?? []));
}

export const anyOf = (words: readonly string[]): string => words.map((word) => `"${word}"`).join(" OR ");
