import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { parseArgs } from "node:util";
import Database from "better-sqlite3";
import type { Store } from "#dist/store/store.js";
import { createWriter, isFunctionWord } from "./generate.ts";
import { anyOf } from "./plain-search.ts";
import { withScratchStore, withStoreIn } from "./scratch-store.ts";
import { timeTurns } from "./turns.ts";

const PROJECTS = 20;
const THREAD_LENGTH = 200;
const QUERIES = 100;
const tenant = "default";

interface Probe {
  readonly project: string;
  readonly query: string;
  /** The message that the query's words were taken from. */
  readonly source: string;
}

type Search = (probe: Probe) => string[] | Promise<string[]>;

const { values } = parseArgs({
  options: { messages: { type: "string", default: "1000000" }, keep: { type: "string" } },
});
if (values.keep === undefined) await withScratchStore(undefined, measure);
else {
  mkdirSync(values.keep, { recursive: true });
  await withStoreIn(values.keep, undefined, measure);
}

async function measure(store: Store): Promise<void> {
  const isEmpty = (await store.memoryStats({ tenant })).length === 0;
  if (isEmpty) await fill(store, Number(values.messages) / THREAD_LENGTH);
  const database = new Database(store.location);
  const probes = chooseProbes(database);
  const plain = plainSearch(database, isEmpty);
  await compare(probes, {
    "project search": async ({ project, query }) =>
      (await store.searchMemories({ scope: { tenant, project }, query, limit: 10 })).map((hit) => hit.text),
    "plain OR": (probe) => plain(probe, () => true),
    "plain OR, no stop words": (probe) => plain(probe, (word) => !isFunctionWord(word)),
  });
  database.close();
  const { alone, beside } = await timeTurns(dirname(store.location), probes);
  console.table({ "turns alone": spread(alone), "turns while searches run": spread(beside) });
}

async function fill(store: Store, threads: number): Promise<void> {
  const writer = createWriter(1);
  const started = performance.now();
  for (let index = 0; index < threads; index++) {
    const place = { tenant, project: `project ${index % PROJECTS}`, thread: `thread ${index}` };
    await store.importMemories({ ...place, at: Date.now(), memories: writer.thread(THREAD_LENGTH) });
  }
  console.log(`Stored ${threads * THREAD_LENGTH} messages in ${Math.round((performance.now() - started) / 1000)} s.`);
}

function chooseProbes(database: Database.Database): Probe[] {
  const writer = createWriter(2);
  const last = Number(database.prepare("SELECT MAX(id) FROM memories WHERE project LIKE 'project %'").pluck().get());
  // The step is no multiple of a thread's length, so that the probes fall in every project.
  const rows = database
    .prepare<[number, number], { project: string; text: string }>(
      "SELECT project, text FROM memories WHERE id % ? = 0 LIMIT ?",
    )
    .all(Math.floor(last / (QUERIES + 1)), QUERIES);
  return rows.map(({ project, text }) => ({ project, query: writer.query(text), source: text }));
}

/** The baseline: FTS5 as it comes, over the same table, with the project as a condition beside `MATCH`. */
function plainSearch(database: Database.Database, build: boolean) {
  if (build) {
    database.exec(`CREATE VIRTUAL TABLE plain USING fts5 (text, content = 'memories', content_rowid = 'id');
      INSERT INTO plain (plain) VALUES ('rebuild')`);
  }
  const statement = database.prepare<[string, string], string>(
    `SELECT memories.text FROM plain CROSS JOIN memories ON memories.id = plain.rowid
     WHERE plain MATCH ? AND project = ? ORDER BY bm25(plain) LIMIT 10`,
  );
  return ({ project, query }: Probe, keep: (word: string) => boolean) =>
    statement.pluck().all(anyOf(query.split(" ").filter(keep)), project);
}

/** The searches take turns at each probe, so that other load on the machine falls on all alike. */
async function compare(probes: readonly Probe[], searches: Record<string, Search>): Promise<void> {
  const rows = Object.entries(searches).map(([name, search]) => ({ name, search, ms: [] as number[], found: 0 }));
  for (const probe of probes) {
    for (const row of rows) {
      const started = performance.now();
      if ((await row.search(probe)).includes(probe.source)) row.found += 1;
      row.ms.push(performance.now() - started);
    }
  }
  const cells = rows.map(({ name, ms, found }) => [name, { ...spread(ms), [`found, of ${probes.length}`]: found }]);
  console.table(Object.fromEntries(cells));
}

function spread(durations: number[]) {
  const at = (share: number) => durations.sort((a, b) => a - b)[Math.floor(share * (durations.length - 1))] ?? 0;
  return { "median ms": Number(at(0.5).toFixed(1)), "p95 ms": Number(at(0.95).toFixed(1)) };
}
