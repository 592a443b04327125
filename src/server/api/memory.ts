import { Hono } from "hono";
import { z } from "zod";
import { handOffReport, searchReport, statsReport } from "../../memory/reports.ts";
import { eraseTraces } from "../../memory/traces.ts";
import { forget } from "../../memory/upkeep.ts";
import { embedderFor, meaningOf } from "../../model/embed.ts";
import type { Services } from "../services.ts";
import type { ApiEnv } from "./env.ts";
import { readJson, readQuery, tenantOf } from "./input.ts";
import { filled, optional, page } from "./memory-input.ts";
import { notesApi } from "./notes.ts";

const searchQuery = z.object({
  q: filled,
  project: optional(z.string()),
  thread: optional(z.string()),
  ...page(100),
});

const threadsQuery = z.object({ project: optional(z.string()), ...page(100) });

const forgetBody = z
  .strictObject({
    ids: z.array(z.string()).min(1).max(1_000).optional(),
    project: filled.nullable().optional(),
    thread: filled.optional(),
    containing: filled.max(10_000).optional(),
  })
  .refine(
    ({ ids, ...fields }) => (ids === undefined) === Object.keys(fields).length > 0,
    "give either ids, or any of project, thread and containing",
  );

export function memoryApi(services: Services): Hono<ApiEnv> {
  const { store, current, jobs, embedding, now } = services;
  return new Hono<ApiEnv>()
    .route("/", notesApi(services))
    .get("/memory/hand-off", async (c) => {
      const asked = readQuery(c, z.object({ from: filled, project: filled }));
      return c.json(await handOffReport(store, current().config, { ...asked, tenant: tenantOf(c) }));
    })
    .get("/memory/threads", async (c) => {
      const { project, limit = 20, offset } = readQuery(c, threadsQuery);
      return c.json({ threads: await store.recentThreads({ scope: { tenant: tenantOf(c), project }, limit, offset }) });
    })
    .get("/memory/threads/:id", async (c) => {
      const { limit = 100, offset = 0 } = readQuery(c, z.object(page(500)));
      const scope = { tenant: tenantOf(c), thread: c.req.param("id") };
      return c.json({ memories: await store.threadMemories({ scope, limit, offset }) });
    })
    .get("/memory/search", async (c) => {
      const { q: query, project, thread, limit = 10, offset } = readQuery(c, searchQuery);
      const tenant = tenantOf(c);
      // A query about a project is that project's content.
      const ofThread = thread === undefined ? undefined : await store.getThread({ tenant, thread });
      const source = { tenant, project: project ?? ofThread?.project ?? null };
      const embedder = embedderFor(current().config, source.project);
      const meaning = await meaningOf(embedder, query, now, (work) =>
        jobs.run("embeddings", source, c.req.raw.signal, work),
      );
      const found = await searchReport(store, { scope: { tenant, project, thread }, query, meaning, limit, offset });
      return c.json(embedder && !meaning ? { ...found, wordsOnly: true } : found);
    })
    .get("/memory/stats", async (c) => {
      const stats = await statsReport(store, tenantOf(c), current().config.memory.enabled);
      return c.json({ ...stats, unindexed: await embedding.unindexed(tenantOf(c)) });
    })
    .post("/memory/forget", async (c) => {
      const { ids, ...fields } = await readJson(c, forgetBody);
      const forgotten = await forget(store, tenantOf(c), ids ? { ids } : fields);
      const { erased, remaining } = await eraseTraces(store, tenantOf(c), fields);
      return c.json(erased.length + remaining.length > 0 ? { forgotten, erased, remaining } : { forgotten });
    });
}
