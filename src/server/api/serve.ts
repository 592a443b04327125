import { getRequestListener } from "@hono/node-server";
import { Hono } from "hono";
import { ConfigError } from "../../config/mistakes.ts";
import { FailureError, invalidRequest } from "../../conversation/failure.ts";
import { memoize } from "../../memo/memoize.ts";
import { type Identity, unauthenticated } from "../access/access.ts";
import { readChunks } from "../body/read.ts";
import type { Exchange } from "../exchange.ts";
import { reportFailure } from "../failures.ts";
import { encodePlainFailure } from "../reply.ts";
import type { Services } from "../services.ts";
import type { ApiEnv } from "./env.ts";
import { createAreas } from "./index.ts";

/** The management API. Even on loopback it needs a credential: other users of the machine can connect too. */
export async function serveApi({ services, id, caller, request, response }: Exchange): Promise<void> {
  if (caller.role === "local") {
    throw unauthenticated("Send the admin token as `Authorization: Bearer`. It is the file admin-token in the home.");
  }
  const key = caller.role === "key" ? caller : undefined;
  const app = appOf(services);
  // A library must not replace its host's Request and Response.
  const options = { overrideGlobalObjects: false };
  const listener = getRequestListener((fetched, env) => app.fetch(fetched, { ...env, id, key }), options);
  const claim = services.capacity.claimAnyway();
  try {
    // Read here, under the limits of every other body. The adapter takes it from `rawBody`.
    await listener(Object.assign(request, { rawBody: Buffer.concat(await readChunks(request, claim)) }), response);
  } finally {
    claim.release();
  }
}

type Env = ApiEnv & { Bindings: { id: string; key: Identity | undefined } };

const appOf = memoize((services: Services) =>
  new Hono<Env>()
    .use(async (c, next) => {
      c.set("tenant", c.env.key?.tenant);
      c.set("key", c.env.key);
      c.header("cache-control", "no-store");
      c.header("x-content-type-options", "nosniff");
      await next();
    })
    .route("/api", createAreas(services))
    .notFound((c) => {
      throw new FailureError({ kind: "not_found", message: `There is no route ${c.req.method} ${c.req.path}.` });
    })
    .onError((error, c) => {
      const known = error instanceof ConfigError ? invalidRequest(error.message) : error;
      const { status, headers, body } = encodePlainFailure(reportFailure(services, c.env.id, known));
      return new Response(body, { status, headers: { ...headers, "content-type": "application/json" } });
    }),
);
