import type { Context } from "hono";
import type { z } from "zod";
import { FailureError, invalidRequest } from "../../conversation/failure.ts";
import { Json } from "../../wire/json.ts";
import { DEFAULT_TENANT } from "../access/tenant.ts";
import type { ApiEnv } from "./env.ts";

/** The request's JSON body. Throws an `invalid_request` failure that names the field at fault. */
export async function readJson<Schema extends z.ZodType>(
  c: Context<ApiEnv>,
  schema: Schema,
): Promise<z.output<Schema>> {
  return check(schema, Json.parse(await c.req.text()).value(), "The body");
}

/** The same for its query, whose values are all strings. */
export function readQuery<Schema extends z.ZodType>(c: Context<ApiEnv>, schema: Schema): z.output<Schema> {
  return check(schema, c.req.query(), "The query");
}

/** The tenant that a request is about: a client key's own or, for the admin, the one that `?tenant=` names. */
export function tenantOf(c: Context<ApiEnv>): string {
  const named = c.req.query("tenant") || undefined;
  const own = c.var.tenant;
  if (own !== undefined && named !== undefined && named !== own) {
    throw new FailureError({ kind: "forbidden", message: "A client key reaches only its own tenant." });
  }
  return own ?? named ?? DEFAULT_TENANT;
}

function check<Schema extends z.ZodType>(schema: Schema, value: unknown, whole: string): z.output<Schema> {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  const field = issue?.path.join(".") || undefined;
  throw invalidRequest(`${field ?? whole}: ${issue?.message}`, field);
}
