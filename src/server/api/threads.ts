import { type Context, Hono } from "hono";
import { z } from "zod";
import { admit, cancel, entryView, InboxRefusal, postingSchema } from "../../inbox/admit.ts";
import { ABANDONED_AFTER_MS, describeThread, requireThread, threadView } from "../../inbox/thread-views.ts";
import { forget } from "../../memory/upkeep.ts";
import type { Services } from "../services.ts";
import type { ApiEnv } from "./env.ts";
import { cursor, cursorText, text } from "./filters.ts";
import { readJson, readQuery, tenantOf } from "./input.ts";

const pageQuery = z.object({
  q: text.optional(),
  project: text.optional(),
  running: z.stringbool().optional(),
  withRun: z.stringbool().optional(),
  idPrefix: text.optional(),
  after: cursor.refine(({ rank }) => Number.isInteger(rank), "expected the `next` of an earlier page").optional(),
  limit: z.coerce.number().int().min(1).max(1_000).default(100),
  offset: z.coerce.number().int().min(0).default(0),
});

export function threadsApi({ store, now }: Pick<Services, "store" | "now">): Hono<ApiEnv> {
  const threadOf = async (c: Context<ApiEnv>) => {
    const key = { tenant: tenantOf(c), thread: c.req.param("id") ?? "" };
    return { key, record: await requireThread(store, key) };
  };

  return new Hono<ApiEnv>()
    .get("/threads", async (c) => {
      const everyTenant = c.var.tenant === undefined && !c.req.query("tenant");
      const { q: search, limit, running: is, ...query } = readQuery(c, pageQuery);
      const tenant = everyTenant ? undefined : tenantOf(c);
      const running = is === undefined ? undefined : { is, heardSince: now() - ABANDONED_AFTER_MS };
      const threads = await store.listThreads({ ...query, running, search, tenant, limit: limit + 1 });
      const last = threads.length > limit ? threads[limit - 1] : undefined;
      const next = cursorText(last && { rank: last.updatedAt, id: last.id });
      return c.json({ threads: threads.slice(0, limit).map((thread) => threadView(thread, now())), next });
    })
    .get("/threads/:id", async (c) => c.json(await describeThread(store, (await threadOf(c)).key, now())))
    .delete("/threads/:id", async (c) => {
      const { key } = await threadOf(c);
      // In small batches first, so that a long memory does not hold up other threads' commits.
      await forget(store, key.tenant, { thread: key.thread });
      await store.deleteThread({ ...key, at: now() });
      return c.json({ id: key.thread, deleted: true });
    })
    .get("/threads/:id/inbox", async (c) =>
      c.json({ entries: (await describeThread(store, (await threadOf(c)).key, now())).inbox }),
    )
    .post("/threads/:id/inbox", async (c) => {
      const posting = await readJson(c, postingSchema);
      const { key, record } = await threadOf(c);
      const { entry, isNew } = await admit(store, key, posting, now());
      return c.json(entryView(entry, record), isNew ? 201 : 200);
    })
    .delete("/threads/:id/inbox/:entry", async (c) => {
      const { key, record } = await threadOf(c);
      return c.json(entryView(await cancel(store, key, c.req.param("entry"), now()), record));
    })
    .onError(answerRefusal);
}

export function answerRefusal(error: Error, c: Context<ApiEnv>): Response {
  if (error instanceof InboxRefusal) return c.json({ error: { message: error.message } }, error.status);
  throw error;
}
