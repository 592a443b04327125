import type { HttpBindings } from "@hono/node-server";

export interface ApiEnv {
  Bindings: HttpBindings;
  Variables: {
    /** The tenant of the client key that is calling. Undefined for the admin. */
    tenant: string | undefined;
    /** That key's own limits. */
    key: { readonly allowedModels?: readonly string[] } | undefined;
  };
}
