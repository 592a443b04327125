import { Hono } from "hono";
import { DEFAULT_TENANT } from "../access/tenant.ts";
import type { Services } from "../services.ts";
import type { ApiEnv } from "./env.ts";

/** What every page of the dashboard needs to know. */
export interface DashboardFacts {
  readonly demo: boolean;
  readonly tenants: readonly string[];
  /** Why the config file is not the config in force, if it is not. */
  readonly configProblem?: string;
  readonly configWarnings: readonly string[];
}

export function dashboardApi({ demo, signInCodes, config, store }: Services): Hono<ApiEnv> {
  return new Hono<ApiEnv>()
    .get("/dashboard", async (c) => {
      // Signing in asks this too, and must work while the store is down.
      const keys = await store.listKeys().catch(() => []);
      return c.json({
        demo,
        tenants: [...new Set([DEFAULT_TENANT, ...keys.map(({ tenant }) => tenant)])],
        configProblem: config.problem(),
        configWarnings: config.current().warnings,
      } satisfies DashboardFacts);
    })
    .post("/sign-in-codes", (c) => c.json({ code: signInCodes.issue() }));
}
