import { Hono } from "hono";
import { z } from "zod";
import type { Services } from "../services.ts";
import type { ApiEnv } from "./env.ts";
import { readJson, readQuery, tenantOf } from "./input.ts";

const named = z.object({ model: z.string().trim().min(1) });
const asked = named.extend({ agent: z.enum(["codex", "claude", "opencode"]).default("codex") });

const load = () => import("../probe/probe.ts");

/** A GET says what a probe would cost, and only a POST spends anything. */
export function probeApi(services: Services): Hono<ApiEnv> {
  return new Hono<ApiEnv>()
    .get("/probe", async (c) => c.json(await (await load()).estimateProbe(services, readQuery(c, named).model)))
    .post("/probe", async (c) => {
      const request = { ...(await readJson(c, asked)), tenant: tenantOf(c), signal: c.req.raw.signal };
      return c.json(await (await load()).runProbe(services, request));
    });
}
