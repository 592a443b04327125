import { type Context, Hono } from "hono";
import { z } from "zod";
import { invalidRequest } from "../../conversation/failure.ts";
import { describeThread, requireThread } from "../../inbox/thread-views.ts";
import { namedRoute } from "../../routing/names.ts";
import type { Pin, ThreadKey } from "../../store/records/threads.ts";
import type { Services } from "../services.ts";
import type { ApiEnv } from "./env.ts";
import { readJson, tenantOf } from "./input.ts";
import { answerRefusal } from "./threads.ts";

/** Enough to reach past a thread's side requests to a turn of its own. */
const TURNS_SEARCHED = 50;

type Parts = Pick<Services, "store" | "now" | "current"> & { observer: Pick<Services["observer"], "live" | "flush"> };

/** Moves a thread to another model by hand, and ends a launch, which reports the moves of its threads. */
export function movesApi({ store, now, current, observer }: Parts): Hono<ApiEnv> {
  const keyOf = (c: Context<ApiEnv>) => ({ tenant: tenantOf(c), thread: c.req.param("id") ?? "" });

  async function lastAskedFor(key: ThreadKey): Promise<string | undefined> {
    const live = observer.live().filter(({ tenant, thread }) => tenant === key.tenant && thread === key.thread);
    await observer.flush();
    const ended = await store.listTurns({ ...key, limit: TURNS_SEARCHED, offset: 0 });
    return [...live, ...ended].find(({ purpose }) => purpose === "turn")?.model;
  }

  async function pinTo(key: ThreadKey, pin: Pin | null) {
    await store.pinThread({ ...key, pin });
    return describeThread(store, key, now());
  }

  return new Hono<ApiEnv>()
    .post("/threads/:id/move", async (c) => {
      const { model } = await readJson(c, z.strictObject({ model: z.string().trim().min(1) }));
      const key = keyOf(c);
      const { protocol } = await requireThread(store, key);
      const { config, router } = current();
      router.check({ model, protocol, role: "main", headers: {}, allowedModels: c.var.key?.allowedModels });
      // A bare name, or one that falls to the default route, could lead somewhere else on the thread's next turn.
      if (namedRoute(config, model) === undefined) {
        throw invalidRequest(`"${model}" is not provider/model, a combo or an alias.`, "model");
      }
      return c.json(await pinTo(key, { model, asked: await lastAskedFor(key), at: now() }));
    })
    .delete("/threads/:id/move", async (c) => c.json(await pinTo(keyOf(c), null)))
    .post("/launches/:id{[\\w-]+}/end", async (c) =>
      c.json(await store.endLaunch({ tenant: tenantOf(c), launch: c.req.param("id") })),
    )
    .onError(answerRefusal);
}
