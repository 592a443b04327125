import { Hono } from "hono";
import { z } from "zod";
import { FailureError } from "../../conversation/failure.ts";
import { storableName } from "../../observe/tally.ts";
import { DAY_MS, HOUR_MS, USAGE_GROUPS } from "../../store/records/usage.ts";
import type { Services } from "../services.ts";
import type { ApiEnv } from "./env.ts";
import { readQuery, tenantOf } from "./input.ts";

const name = z
  .string()
  .min(1)
  .refine((text) => !text.includes("\0"), "must not hold a NUL character");
const whole = z
  .string()
  .regex(/^\d{1,15}$/, "expected a whole number")
  .transform(Number);

const turnsQuery = z.object({
  tenant: name.optional(),
  thread: name.optional(),
  limit: whole.pipe(z.number().min(1).max(1000)).default(50),
  offset: whole.default(0),
});

const usageQuery = z.object({
  tenant: name.optional(),
  by: z.enum(USAGE_GROUPS).default("model"),
  since: whole.optional(),
  until: whole.optional(),
});

type Records = Pick<Services, "store" | "now"> & { observer: Pick<Services["observer"], "live" | "flush"> };

/** Turn records and usage. The admin sees every tenant's, unless the request names a tenant or a thread. */
export function turnsApi({ store, observer, now }: Records): Hono<ApiEnv> {
  const api = new Hono<ApiEnv>();

  api.get("/turns", async (c) => {
    const { tenant: named, thread, limit, offset } = readQuery(c, turnsQuery);
    const tenant = (c.var.tenant ?? named ?? thread) === undefined ? undefined : tenantOf(c);
    // The live ones are read first, so a turn that ends meanwhile shows up twice rather than not at all.
    const live = (offset > 0 ? [] : observer.live()).filter(
      (turn) => (tenant ?? turn.tenant) === turn.tenant && (thread ?? turn.thread) === turn.thread,
    );
    await observer.flush();
    const ended = await store.listTurns({ tenant, thread, limit, offset });
    const ids = new Set(ended.map(({ id }) => id));
    return c.json({ turns: [...live.filter(({ id }) => !ids.has(id)), ...ended] });
  });

  api.get("/turns/:id", async (c) => {
    const id = storableName(c.req.param("id"));
    const live = observer.live().find((turn) => turn.id === id);
    const turn = live ?? (await observer.flush().then(() => store.getTurn({ id })));
    if (turn !== undefined && (c.var.tenant ?? turn.tenant) === turn.tenant) return c.json(turn);
    throw new FailureError({ kind: "not_found", message: `There is no record of a turn "${id}".` });
  });

  api.get("/usage", async (c) => {
    const { tenant: named, by, since = now() - 30 * DAY_MS, until = now() + HOUR_MS } = readQuery(c, usageQuery);
    const tenant = (c.var.tenant ?? named) === undefined ? undefined : tenantOf(c);
    await observer.flush();
    return c.json(await store.reportUsage({ by, tenant, since: since - (since % HOUR_MS), until }));
  });

  return api;
}
