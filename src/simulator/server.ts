import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import { ownApiAnswer } from "./chat/own-api.ts";
import { isObject, object, parsed } from "./json.ts";
import type { Model } from "./model.ts";
import { type Context, type Protocol, Refusal } from "./protocol.ts";
import { type Logins, tokenPath } from "./responses/logins.ts";
import type { RecordedRequest } from "./types.ts";
import { Wire } from "./wire.ts";

export interface Service {
  context: Context;
  protocol: Protocol;
  model: Model;
  logins: Logins;
  requests: RecordedRequest[];
}

export function createSimulatorServer(service: Service): Server {
  const server = createServer({ keepAliveTimeout: 120_000 }, (request, response) => serve(service, request, response));
  // 426 makes a WebSocket client fall back to HTTP at once.
  return server.on("upgrade", (_request, socket) => {
    socket.on("error", () => socket.destroy());
    socket.end("HTTP/1.1 426 Upgrade Required\r\nconnection: close\r\ncontent-length: 0\r\n\r\n");
  });
}

async function serve(service: Service, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const { tally, options } = service.context;
  // Asked once in a while and not for a turn, so it is kept out of the record of requests.
  const description = ownApiAnswer(options, options.contextWindow ?? service.protocol.contextWindow, request.url ?? "");
  if (description) return void response.setHeader("content-type", "application/json").end(JSON.stringify(description));
  const record: RecordedRequest = {
    method: request.method ?? "GET",
    path: request.url ?? "/",
    headers: request.headers,
    raw: "",
    body: undefined,
    status: 0,
    bytesSent: 0,
    aborted: false,
    closed: new Promise((resolve) => response.on("close", resolve)),
  };
  const wire = new Wire(response, record, () => tally.counts.aborted++);
  try {
    record.raw = await text(request);
    record.body = record.raw ? parsed(record.raw) : undefined;
    tally.counts.requests++;
    if (service.requests.push(record) > (options.keepRequests ?? 1000)) service.requests.shift();
    options.onRequest?.(record);
    await dispatch(service, record, wire);
  } catch (error) {
    if (wire.signal.aborted || !request.complete) return;
    // A script that throws is a mistake in the test, and must not pass for a provider's bad day.
    const answer = error instanceof Refusal ? error.answer : { status: 500, body: { error: { message: `${error}` } } };
    tally.note("refusals", error instanceof Refusal ? error.message : `the simulator or its script threw ${error}`);
    if (wire.begun) response.destroy();
    else await wire.answer(answer).catch(() => response.destroy());
  }
}

async function dispatch(service: Service, record: RecordedRequest, wire: Wire): Promise<void> {
  const { context, protocol, model, logins } = service;
  const { method, headers, raw, body } = record;
  const { pathname, searchParams: query } = new URL(record.path, "http://simulator");
  if (context.options.type === "chatgpt" && pathname === tokenPath) {
    return wire.answer(await logins.refresh(isObject(body) ? body : Object.fromEntries(new URLSearchParams(raw))));
  }

  const account = protocol.account(headers, query);
  if (account === undefined) {
    const answer = protocol.failure({ kind: "auth", retryAfterSeconds: 0, tokens: 0, window: 0 });
    if (logins.hasExpired(headers)) return wire.answer(answer);
    throw new Refusal("The credential is not one that this provider accepts.", answer);
  }
  record.account = account;
  if (method === "POST" && !isObject(body)) throw protocol.refusal("The request body is not a valid JSON object.");

  const path = pathname.startsWith(protocol.basePath) ? pathname.slice(protocol.basePath.length) : "";
  const request = { method, path, query, headers, account, body: object(body) };
  const refused = method === "POST" ? context.options.refuse?.(request.body, headers) : undefined;
  if (typeof refused === "string") throw protocol.refusal(refused);
  if (refused) throw new Refusal(JSON.stringify(refused.body), refused);
  const outcome = protocol.route(request);
  if (!outcome) {
    const message = `Unknown request URL: ${method} ${pathname}`;
    throw new Refusal(message, { ...protocol.refusal(message).answer, status: 404 });
  }
  await ("status" in outcome ? wire.answer(outcome) : model.respond(request, outcome, record, wire));
}
