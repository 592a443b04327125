import type { IncomingMessage, ServerResponse } from "node:http";
import type { ClientCodec } from "../protocols/codec.ts";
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

export type Route = {
  readonly method: "GET" | "POST" | "DELETE" | "*";
  readonly path: string | RegExp;
  /** Whose form its errors take. */
  readonly codec?: ClientCodec;
} & (
  | { readonly open?: undefined; serve(exchange: Exchange): Promise<void> }
  /** Needs no credential. A `probe` may also come under any host name, as a load balancer's does. */
  | { readonly open: "probe" | "page"; serve(exchange: Omit<Exchange, "caller">): Promise<void> }
);
