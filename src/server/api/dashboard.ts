import { Hono } from "hono";
import type { Services } from "../services.ts";
import type { ApiEnv } from "./env.ts";

export function dashboardApi({ demo, signInCodes }: Services): Hono<ApiEnv> {
  return new Hono<ApiEnv>()
    .get("/dashboard", (c) => c.json({ demo }))
    .post("/sign-in-codes", (c) => c.json({ code: signInCodes.issue() }));
}
