import { Hono } from "hono";
import type { Services } from "../services.ts";
import { accountsApi } from "./accounts.ts";
import { captureApi, turnCaptureApi } from "./capture.ts";
import { combosApi } from "./combos.ts";
import { dashboardApi } from "./dashboard.ts";
import { distilApi } from "./distil.ts";
import type { ApiEnv } from "./env.ts";
import { lessonsApi } from "./lessons.ts";
import { meApi } from "./me.ts";
import { memoryApi } from "./memory.ts";
import { movesApi } from "./moves.ts";
import { namesApi } from "./names.ts";
import { presetsApi } from "./presets.ts";
import { probeApi } from "./probe.ts";
import { projectsApi } from "./projects.ts";
import { providersApi } from "./providers.ts";
import { retentionApi } from "./retention.ts";
import { shutdownApi } from "./shutdown.ts";
import { statusApi } from "./status.ts";
import { threadsApi } from "./threads.ts";
import { turnsApi } from "./turns.ts";

export type { ApiEnv };

/** An area's paths are relative to `/api`. A `FailureError` that it throws becomes its status and message. */
type Area = (services: Services) => Hono<ApiEnv>;

/** Open to client keys. Each route must keep to `c.var.tenant`, as `tenantOf` does. */
const TENANT_AREAS: readonly Area[] = [
  // One line for each area.
  lessonsApi,
  memoryApi,
  threadsApi,
  movesApi,
  meApi,
  turnsApi,
  turnCaptureApi,
];

const ADMIN_AREAS: readonly Area[] = [
  // One line for each area.
  dashboardApi,
  distilApi,
  retentionApi,
  captureApi,
  providersApi,
  presetsApi,
  probeApi,
  combosApi,
  namesApi,
  projectsApi,
  accountsApi,
  shutdownApi,
  statusApi,
];

export function createAreas(services: Services): Hono<ApiEnv> {
  const api = new Hono<ApiEnv>();
  for (const area of TENANT_AREAS) api.route("/", area(services));
  // Hono runs handlers in the order of their mounting, so a client key gets no further than here.
  api.use(async (c, next) =>
    c.var.tenant === undefined ? next() : c.json({ error: { message: "This route needs the admin token." } }, 403),
  );
  for (const area of ADMIN_AREAS) api.route("/", area(services));
  return api;
}
