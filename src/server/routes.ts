import { VERSION } from "../config/home.ts";
import { FailureError } from "../conversation/failure.ts";
import { METRICS_CONTENT_TYPE } from "../observe/observer.ts";
import { chatClient } from "../protocols/chat/client.ts";
import type { ClientCodec } from "../protocols/codec.ts";
import { messagesClient } from "../protocols/messages/client.ts";
import { compactClient, responsesClient } from "../protocols/responses/client.ts";
import { modelsBody } from "../routing/model-list.ts";
import { DASHBOARD_PATHS, serveDashboard, serveSignIn } from "./dashboard/routes.ts";
import type { Exchange, Route } from "./exchange.ts";
import { serveTokenCount, serveTurn } from "./inference.ts";
import { RELAY_ROUTES } from "./relays/routes.ts";
import { respond, respondJson } from "./reply.ts";
import { compactResponse, createResponse, deleteStoredResponse, getStoredResponse } from "./responses/routes.ts";

function post(path: string, codec: ClientCodec, serve: (exchange: Exchange, codec: ClientCodec) => Promise<void>) {
  return { method: "POST", path, codec, serve: (exchange) => serve(exchange, codec) } as const satisfies Route;
}

const STORED_RESPONSE = /^\/v1\/responses\/(?!compact$)[^/]+$/;

export const ROUTES: readonly Route[] = [
  post("/v1/responses", responsesClient, createResponse),
  post("/v1/responses/compact", compactClient, compactResponse),
  { method: "GET", path: STORED_RESPONSE, codec: responsesClient, serve: getStoredResponse },
  { method: "DELETE", path: STORED_RESPONSE, codec: responsesClient, serve: deleteStoredResponse },
  ...RELAY_ROUTES,
  post("/v1/messages", messagesClient, serveTurn),
  post("/v1/messages/count_tokens", messagesClient, serveTokenCount),
  post("/v1/chat/completions", chatClient, serveTurn),
  { method: "GET", path: "/v1/models", serve: serveModels },
  {
    method: "POST",
    path: "/notices",
    serve: async (exchange) => (await import("./notices.ts")).serveNotices(exchange),
  },
  { method: "GET", path: "/healthz", open: "probe", serve: serveHealth },
  { method: "GET", path: "/readyz", open: "probe", serve: serveReadiness },
  { method: "GET", path: "/metrics", serve: serveMetrics },
  { method: "GET", path: DASHBOARD_PATHS, open: "page", serve: serveDashboard },
  { method: "POST", path: "/sign-in", open: "page", serve: serveSignIn },
  { method: "*", path: /^\/api\//, serve: async (exchange) => (await import("./api/serve.ts")).serveApi(exchange) },
];

async function serveModels({ services, caller, response }: Exchange): Promise<void> {
  const { headers, allowedModels } = caller;
  const config = services.config.current();
  respondJson(response, modelsBody(await services.routing.models(config, { headers, allowedModels }), config, headers));
}

async function serveHealth({ response }: Omit<Exchange, "caller">): Promise<void> {
  respondJson(response, { name: "throughline", version: VERSION });
}

async function serveReadiness({ services, response }: Omit<Exchange, "caller">): Promise<void> {
  services.capacity.checkOpen();
  await services.store.ping();
  respondJson(response, { ready: true });
}

async function serveMetrics({ services, caller, response }: Exchange): Promise<void> {
  if (caller.role === "key") {
    throw new FailureError({ kind: "forbidden", message: "Metrics cover every tenant, so they need the admin token." });
  }
  respond(response, 200, { "content-type": METRICS_CONTENT_TYPE }, await services.observer.metrics());
}
