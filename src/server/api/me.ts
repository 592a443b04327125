import { Hono } from "hono";
import { z } from "zod";
import { VERSION } from "../../config/home.ts";
import { rulesFor } from "../../config/projects.ts";
import { isAllowed, modelsOf, namedRoute } from "../../routing/names.ts";
import type { ProviderStatus } from "../../routing/status.ts";
import type { Services } from "../services.ts";
import type { ApiEnv } from "./env.ts";
import { readQuery, tenantOf } from "./input.ts";
import { projectView } from "./projects.ts";
import { liveThreads } from "./status.ts";

/** What a caller needs in order to point an agent at the gateway. It holds no address, account or spending. */
export interface Standing {
  readonly version: string;
  readonly tenant: string;
  readonly needsKey: boolean;
  readonly waitMs: number;
  readonly defaultModel?: string;
  readonly allowedModels?: readonly string[];
  /** Those that the caller may use. */
  readonly providers: readonly (Pick<ProviderStatus, "name" | "type" | "forwardsLogin"> & { usable: boolean })[];
}

/** The gateway as one caller may know it, which is all that `run`, `setup` and `status` ask of a colleague's. */
export function meApi(services: Services): Hono<ApiEnv> {
  const { config, routing, access, store } = services;
  return new Hono<ApiEnv>()
    .get("/me", async (c) => {
      await config.reload();
      const current = config.current();
      const allowed = c.var.key?.allowedModels;
      const mayUse = (name: string) => allowed === undefined || isAllowed(name, allowed);
      const throughNames = [...current.combos.keys(), ...current.aliases.keys()]
        .filter(mayUse)
        .flatMap((name) => namedRoute(current, name) ?? [])
        .flatMap(modelsOf);
      const isReached = ({ name }: ProviderStatus) =>
        mayUse(`${name}/`) ||
        allowed?.some((pattern) => pattern.startsWith(`${name}/`) || !pattern.includes("/")) ||
        throughNames.some(({ provider }) => provider.name === name);
      const providers = (await routing.providers(current))
        .filter(isReached)
        .map(({ name, type, forwardsLogin, unusable }) => ({ name, type, forwardsLogin, usable: !unusable }));
      return c.json({
        version: VERSION,
        tenant: tenantOf(c),
        needsKey: access.exposed || (await store.hasKeys()),
        waitMs: current.limits.waitMs,
        defaultModel: [current.routes.default].find((name) => name !== undefined && mayUse(name)),
        allowedModels: allowed,
        providers,
      } satisfies Standing);
    })
    .get("/me/model", async (c) => {
      const { model } = readQuery(c, z.object({ model: z.string().min(1) }));
      const allowedModels = c.var.key?.allowedModels;
      // First, so that a key is not told of names that it may not use.
      if (allowedModels)
        services.current().router.check({ model, protocol: "responses", role: "main", headers: {}, allowedModels });
      return c.json(await routing.describe(config.current(), model));
    })
    .get("/me/rules", (c) => c.json({ rules: rulesFor(config.current(), c.req.query("at")).map(projectView) }))
    .get("/me/bound-threads", async (c) =>
      c.json({ threads: await store.gatewayBoundThreads({ tenant: tenantOf(c) }) }),
    )
    .get("/me/threads", async (c) => c.json({ threads: await liveThreads(services, tenantOf(c)) }));
}
