import type { IncomingMessage, ServerResponse } from "node:http";
import { type Launch, splitLaunch } from "../config/launch.ts";
import { mintToken } from "../conversation/tokens.ts";
import type { Identity } from "./access/access.ts";
import type { Route } from "./exchange.ts";
import { forStranger, reportFailure } from "./failures.ts";
import { encodePlainFailure, respond } from "./reply.ts";
import { ROUTES } from "./routes.ts";
import type { Services } from "./services.ts";

export function pathOf({ url = "/" }: IncomingMessage): string {
  const query = url.indexOf("?");
  return query < 0 ? url : url.slice(0, query);
}

/** Takes the launch off the request's URL, so that routes are the same under every base URL. */
export function takeLaunch(request: IncomingMessage): Launch {
  const { launch, rest } = splitLaunch(request.url ?? "/");
  request.url = rest;
  return launch;
}

const matches = (route: Route, path: string) =>
  typeof route.path === "string" ? route.path === path : route.path.test(path);

/** Answers one HTTP request, whatever happens. */
export async function dispatch(services: Services, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const id = mintToken();
  response.setHeader("x-throughline-request-id", id);
  let route: Route | undefined;
  let caller: Identity | undefined;
  try {
    const launch = takeLaunch(request);
    const path = pathOf(request);
    const method = request.method === "HEAD" ? "GET" : request.method;
    route = ROUTES.find((route) => (route.method === method || route.method === "*") && matches(route, path));
    const exchange = { services, id, path, request, response };
    if (route?.open) {
      if (route.open === "page") await services.access.checkHost(request.headers);
      return await route.serve(exchange);
    }
    caller = await services.access.identify(request.headers, launch);
    if (route === undefined) refuseUnknown(request, response, path);
    else await route.serve({ ...exchange, caller });
  } catch (error) {
    const reported = reportFailure(services, id, error);
    const failure = caller ? reported : forStranger(services, reported);
    const { status, headers, body } = route?.codec?.encodeFailure(failure) ?? encodePlainFailure(failure);
    respond(response, status, headers, body);
  }
}

function refuseUnknown({ method }: IncomingMessage, response: ServerResponse, path: string): void {
  const allow = ROUTES.filter((route) => matches(route, path))
    .map((route) => route.method)
    .join(", ");
  if (allow) {
    const { body } = encodePlainFailure({ kind: "invalid_request", message: `${path} takes ${allow}, not ${method}.` });
    return void respond(response, 405, { allow }, body);
  }
  const message = `There is no route ${method} ${path}.${baseUrlHint(path)}`;
  respond(response, 404, {}, encodePlainFailure({ kind: "not_found", message }).body);
}

/** OpenAI's clients expect a base URL that ends in /v1, and Anthropic's one that does not. */
function baseUrlHint(path: string): string {
  if (path.startsWith("/v1/v1/")) return " Remove /v1 from the client's base URL.";
  return ROUTES.some((route) => route.path === `/v1${path}`) ? " Add /v1 to the client's base URL." : "";
}
