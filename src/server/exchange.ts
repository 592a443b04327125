import type { IncomingMessage, ServerResponse } from "node:http";
import type { Identity } from "./access/access.ts";
import type { Services } from "./services.ts";

/** One HTTP request from a known caller. A route may throw a `FailureError` until it has begun to answer. */
export interface Exchange {
  readonly services: Services;
  readonly id: string;
  readonly caller: Identity;
  readonly request: IncomingMessage;
  readonly response: ServerResponse;
  /** Without the query, and still percent-encoded. */
  readonly path: string;
}
