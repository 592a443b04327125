import { parseArgs } from "node:util";
import type { Store } from "#dist/store/store.js";
import { generateCodeProjects } from "./code.ts";
import type { Project } from "./corpus.ts";
import { readLocomo } from "./locomo.ts";
import { plainSearchOver } from "./plain-search.ts";
import { withScratchStore } from "./scratch-store.ts";

type Search = (query: string) => string[] | Promise<string[]>;

const { values, positionals } = parseArgs({ allowPositionals: true, options: { postgres: { type: "string" } } });
const projects = [...positionals.flatMap(readLocomo), ...generateCodeProjects()];
if (positionals.length === 0) console.error("No LoCoMo file was given, so only coding text is measured.");

const report: Record<string, Record<string, number>> = {};
await measure("plain BM25", async (project) => plainSearchOver(project));
await withScratchStore(undefined, (store) => measure("SQLite", (project) => recallOver(project, store)));
if (values.postgres) {
  await withScratchStore(values.postgres, (store) => measure("PostgreSQL", (project) => recallOver(project, store)));
}
console.log("Evidence recall@10, in per cent");
console.table(report);

async function recallOver({ name: project, threads }: Project, store: Store): Promise<Search> {
  const scope = { tenant: "bench", project };
  for (const [index, memories] of threads.entries()) {
    await store.importMemories({ ...scope, thread: `${project} ${index}`, at: Date.now(), memories });
  }
  return async (query) => (await store.searchMemories({ scope, query, limit: 10 })).map((hit) => hit.text);
}

async function measure(column: string, index: (project: Project) => Promise<Search>): Promise<void> {
  const sets = new Map<string, { questions: number; found: number }>();
  for (const project of projects) {
    const search = await index(project);
    for (const { set, query, evidence } of project.questions) {
      const hits = await search(query);
      const share = evidence.filter((text) => hits.includes(text)).length / evidence.length;
      const { questions, found } = sets.get(set) ?? { questions: 0, found: 0 };
      sets.set(set, { questions: questions + 1, found: found + share });
    }
  }
  for (const [set, { questions, found }] of sets) {
    report[set] = { questions, ...report[set], [column]: Math.round((1000 * found) / questions) / 10 };
  }
}
