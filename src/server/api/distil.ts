import { Hono } from "hono";
import { z } from "zod";
import { hasRoute } from "../../config/projects.ts";
import { invalidRequest } from "../../conversation/failure.ts";
import { distilNext, estimate } from "../../memory/notes/distil.ts";
import { type DistilleryParts, distilleryOf } from "../distillery.ts";
import type { ApiEnv } from "./env.ts";
import { readJson, readQuery, tenantOf } from "./input.ts";
import { filled, optional } from "./memory-input.ts";

const scope = z.strictObject({ project: optional(z.string()), thread: optional(z.string()) });

/** A request distils one stretch, so that its caller sees progress and can stop at any point. */
export function distilApi(parts: DistilleryParts): Hono<ApiEnv> {
  const distillery = distilleryOf(parts);
  function requireRoute(): void {
    if (hasRoute(parts.current().config, "notes")) return;
    throw invalidRequest("No model is named for notes. Name one with `throughline routes set notes MODEL`.");
  }
  return new Hono<ApiEnv>()
    .get("/memory/distil", async (c) => {
      requireRoute();
      return c.json(await estimate(distillery, { tenant: tenantOf(c), ...readQuery(c, scope.strip()) }));
    })
    .post("/memory/distil", async (c) => {
      requireRoute();
      const { thread } = await readJson(c, z.strictObject({ thread: filled }));
      return c.json(await distilNext(distillery, { tenant: tenantOf(c), thread }, c.req.raw.signal));
    })
    .post("/memory/distil/retry", async (c) => {
      requireRoute();
      const chosen = { tenant: tenantOf(c), ...(await readJson(c, scope)) };
      return c.json({ reopened: await parts.store.reopenFailedStretches(chosen) });
    });
}
