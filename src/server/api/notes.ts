import { Hono } from "hono";
import { z } from "zod";
import { FailureError } from "../../conversation/failure.ts";
import { noteWithSources, pin } from "../../memory/notes/pinned.ts";
import { briefReport } from "../../memory/reports.ts";
import { forget } from "../../memory/upkeep.ts";
import { NOTE_KINDS, noteRow } from "../../store/records/notes.ts";
import type { Services } from "../services.ts";
import type { ApiEnv } from "./env.ts";
import { readJson, readQuery, tenantOf } from "./input.ts";
import { filled, optional, page } from "./memory-input.ts";

const notesQuery = z.object({
  project: optional(z.string()),
  thread: optional(z.string()),
  kind: optional(z.enum(NOTE_KINDS)),
  superseded: optional(z.stringbool()),
  ...page(1_000),
});

function found<Value>(value: Value | undefined, id: string): Value {
  if (value === undefined)
    throw new FailureError({
      kind: "not_found",
      message: `There is no note or memory "${id}". Ids look like n7 and m42.`,
    });
  return value;
}

export function notesApi({ store, current, now }: Pick<Services, "store" | "current" | "now">): Hono<ApiEnv> {
  return new Hono<ApiEnv>()
    .get("/memory/notes", async (c) => {
      const { project, thread, limit = 100, ...rest } = readQuery(c, notesQuery);
      return c.json({
        notes: await store.listNotes({ scope: { tenant: tenantOf(c), project, thread }, limit, ...rest }),
      });
    })
    .post("/memory/notes", async (c) => {
      const note = await readJson(c, z.strictObject({ project: filled, text: z.string() }));
      return c.json(await pin(store, { ...note, tenant: tenantOf(c), at: now() }), 201);
    })
    .get("/memory/notes/:id", async (c) => {
      const id = c.req.param("id");
      return c.json(found(await noteWithSources(store, tenantOf(c), id), id));
    })
    .post("/memory/notes/:id/confirm", async (c) => {
      const id = c.req.param("id");
      return c.json(found(await store.confirmNote({ tenant: tenantOf(c), id }), id));
    })
    .delete("/memory/notes/:id", async (c) => {
      const id = c.req.param("id");
      const forgotten = noteRow(id) === undefined ? 0 : await forget(store, tenantOf(c), { ids: [id] });
      return c.json({ forgotten: found(forgotten || undefined, id) });
    })
    .get("/memory/items/:id", async (c) => {
      const id = c.req.param("id");
      const [memory] = await store.fetchMemories({ scope: { tenant: tenantOf(c) }, ids: [id] });
      return c.json(found(memory, id));
    })
    .get("/memory/brief", async (c) => {
      const { project } = readQuery(c, z.object({ project: filled }));
      return c.json(await briefReport(store, current().config.memory, { tenant: tenantOf(c), project }));
    });
}
