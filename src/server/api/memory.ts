import { Hono } from "hono";
import { z } from "zod";
import { searchReport, statsReport } from "../../memory/reports.ts";
import { forget } from "../../memory/upkeep.ts";
import type { Services } from "../services.ts";
import type { ApiEnv } from "./env.ts";
import { readJson, readQuery, tenantOf } from "./input.ts";

/** A form sends the fields that were left empty too. */
const optional = <Schema extends z.ZodType>(schema: Schema) =>
  z.preprocess((value) => (value === "" ? undefined : value), schema.optional());
const filled = z.string().regex(/\S/, "must not be empty");

const searchQuery = z.object({
  q: filled,
  project: optional(z.string()),
  thread: optional(z.string()),
  limit: optional(z.coerce.number().int().min(1).max(100)),
  offset: optional(z.coerce.number().int().min(0)),
});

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

export function memoryApi({ store, current }: Services): Hono<ApiEnv> {
  return new Hono<ApiEnv>()
    .get("/memory/search", async (c) => {
      const { q: query, project, thread, limit = 10, offset } = readQuery(c, searchQuery);
      return c.json(
        await searchReport(store, { scope: { tenant: tenantOf(c), project, thread }, query, limit, offset }),
      );
    })
    .get("/memory/stats", async (c) => c.json(await statsReport(store, tenantOf(c), current().config.memory.enabled)))
    .post("/memory/forget", async (c) => {
      const { ids, ...fields } = await readJson(c, forgetBody);
      return c.json({ forgotten: await forget(store, tenantOf(c), ids ? { ids } : fields) });
    });
}
