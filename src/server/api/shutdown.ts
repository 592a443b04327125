import { Hono } from "hono";
import type { Services } from "../services.ts";
import type { ApiEnv } from "./env.ts";

/** Windows has no SIGTERM to send, so this is how a command asks for the same drain. */
export function shutdownApi(services: Services): Hono<ApiEnv> {
  return new Hono<ApiEnv>().post("/shutdown", (c) => {
    c.env.outgoing.once("close", services.shutDown);
    return c.json({ stopping: true }, 202);
  });
}
