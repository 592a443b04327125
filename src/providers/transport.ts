import { pipeline, Readable, type Transform } from "node:stream";
import { constants, createBrotliDecompress, createUnzip } from "node:zlib";
import type { Dispatcher } from "undici";
import type { Config } from "../config/schema.ts";
import { type Failure, FailureError } from "../conversation/failure.ts";
import type { Pieces } from "../wire/body-write.ts";
import { type Headers, header } from "../wire/headers.ts";
import { ReplyBody } from "./reply-body.ts";

export interface HttpRequest {
  /** Whom errors name. A URL may hold a secret. */
  readonly party: string;
  readonly method: "GET" | "POST";
  readonly url: string;
  readonly headers: Headers;
  readonly body?: Buffer | Pieces | string;
  readonly timeouts: Pick<Config["timeouts"], "connectMs" | "idleMs">;
  readonly signal: AbortSignal;
}

export interface HttpReply {
  readonly status: number;
  readonly headers: Headers;
  /** Decompressed. Leaving the iteration early releases the connection. */
  readonly body: AsyncIterable<Buffer>;
  /** Makes the body fail, even while it waits for bytes. */
  cancel(): void;
}

/** The one way out to providers, so that turns, token refreshes and model lists follow the same proxy rule. */
export interface Transport {
  /** Rejects with a `FailureError`, as does the body. Redirects are not followed: they would take the key along. */
  request(request: HttpRequest): Promise<HttpReply>;
  close(): Promise<void>;
}

const LOOPBACK = "localhost,127.0.0.1,[::1]";
/** Longer than most tool calls, so that the next turn finds its connection open. */
const KEEP_ALIVE_MS = 30_000;
/** Only tells undici to stop: the signal has the reason. */
const ABORTED = new Error("The request was aborted.");
const CONNECT_ERRORS =
  /^(ENOTFOUND|EAI_|ECONNREFUSED|UND_ERR_(CONNECT_TIMEOUT|PRX|SOCKS5|ABORTED)|ERR_(TLS|SSL_WRONG)|UNABLE_TO_)|CERT/;
const UNKNOWN_AUTHORITY = /SELF_SIGNED|^UNABLE_TO_(GET_ISSUER|VERIFY_LEAF)|^CERT_UNTRUSTED/;

export function createTransport(env: NodeJS.ProcessEnv = process.env): Transport {
  const agents = new Map<number, Promise<Dispatcher>>();

  return {
    async request(request) {
      const { connectMs } = request.timeouts;
      const agent = agents.get(connectMs) ?? createAgent(env, connectMs);
      agents.set(connectMs, agent);
      const { status, headers, body } = await dispatch(await agent, request);
      const encoding = header(headers, "content-encoding")?.toLowerCase() ?? "identity";
      const plain = encoding === "identity" ? body : decompressed(body, encoding, request);
      return { status, headers, body: plain, cancel: body.cancel };
    },
    async close() {
      await Promise.allSettled([...agents.values()].map(async (agent) => (await agent).destroy()));
    },
  };
}

function dispatch(agent: Dispatcher, request: HttpRequest) {
  const { signal } = request;
  return new Promise<{ status: number; headers: Headers; body: ReplyBody }>((resolve, reject) => {
    let connection: Dispatcher.DispatchController | undefined;
    let body: ReplyBody | undefined;
    const fail = (error: unknown) => {
      signal.removeEventListener("abort", abort);
      const failure = new FailureError(failureOfTransport(error, request));
      if (body === undefined) reject(failure);
      else body.end(failure);
    };
    const abort = () => (connection === undefined ? fail(ABORTED) : connection.abort(ABORTED));
    if (signal.aborted) return abort();
    signal.addEventListener("abort", abort);
    agent.dispatch(optionsOf(request), {
      onRequestStart(controller) {
        connection = controller;
        if (signal.aborted) abort();
      },
      onResponseStart(controller, status, headers) {
        if (status < 200) return;
        body = new ReplyBody(controller);
        resolve({ status, headers, body });
      },
      onResponseData: (_, chunk) => body?.push(chunk),
      onResponseEnd() {
        signal.removeEventListener("abort", abort);
        body?.end();
      },
      onResponseError: (_, error) => fail(error),
    });
  });
}

function optionsOf({ url, method, headers, body, timeouts }: HttpRequest): Dispatcher.DispatchOptions {
  const { origin, pathname, search } = new URL(url);
  const bytes = typeof body === "string" ? Buffer.from(body) : body;
  return {
    origin,
    path: pathname + search,
    method,
    headers: { ...headers, "accept-encoding": "gzip, br", "content-length": bytes?.length.toString() },
    // undici takes any iterable of buffers, though its types do not say so.
    body: bytes as Buffer | undefined,
    headersTimeout: timeouts.idleMs,
    bodyTimeout: timeouts.idleMs,
  };
}

/** At most `limit` bytes of a body; the rest is not read. */
export async function readText(body: AsyncIterable<Buffer>, limit: number): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of body) {
    chunks.push(chunk);
    size += chunk.length;
    if (size >= limit) break;
  }
  return Buffer.concat(chunks).toString("utf8", 0, limit);
}

/** Joins a base URL and a path, either of which may carry a query. */
export function joinUrl(baseUrl: string, path: string): string {
  const at = baseUrl.indexOf("?");
  if (at < 0) return baseUrl + path;
  return `${baseUrl.slice(0, at)}${path}${path.includes("?") ? "&" : "?"}${baseUrl.slice(at + 1)}`;
}

async function createAgent(env: NodeJS.ProcessEnv, connectMs: number): Promise<Dispatcher> {
  const options = { connect: { timeout: connectMs }, keepAliveTimeout: KEEP_ALIVE_MS };
  const httpProxy = proxyUrl(env, ["HTTP_PROXY", "ALL_PROXY"]);
  const httpsProxy = proxyUrl(env, ["HTTPS_PROXY", "ALL_PROXY"]);
  const exempt = (env.no_proxy || env.NO_PROXY || "").trim();
  const { Agent, EnvHttpProxyAgent } = await import("undici");
  if ((!httpProxy && !httpsProxy) || exempt === "*") return new Agent(options);
  // A proxy's loopback is not ours, so a local model server is always reached directly.
  return new EnvHttpProxyAgent({ ...options, httpProxy, httpsProxy, noProxy: `${exempt},${LOOPBACK}` });
}

/** From the first of these variables that is set, in either case. As for curl, the scheme may be left out. */
function proxyUrl(env: NodeJS.ProcessEnv, variables: readonly string[]): string {
  const name = variables
    .flatMap((variable) => [variable.toLowerCase(), variable])
    .find((spelled) => env[spelled]?.trim());
  if (name === undefined) return "";
  const value = env[name]?.trim() ?? "";
  // undici always leaves names for the proxy to resolve, which is what curl's `socks5h` asks for.
  const url = value.includes("://") ? value.replace(/^socks5h:/i, "socks5:") : `http://${value}`;
  if (URL.canParse(url) && /^(https?|socks5?):$/.test(new URL(url).protocol)) return url;
  throw new FailureError({ kind: "unreachable", message: `${name} is not an http://, https:// or socks5:// URL.` });
}

async function* decompressed(body: ReplyBody, encoding: string, request: HttpRequest): AsyncGenerator<Buffer> {
  try {
    const decoder = decoderFor(encoding, request.party);
    yield* pipeline(Readable.from(body, { objectMode: false }), decoder, () => {});
  } catch (error) {
    throw error instanceof FailureError ? error : new FailureError(failureOfTransport(error, request));
  } finally {
    await body.return();
  }
}

function decoderFor(encoding: string, party: string): Transform {
  switch (encoding) {
    case "gzip":
    case "x-gzip":
    case "deflate":
      return createUnzip({ flush: constants.Z_SYNC_FLUSH });
    case "br":
      return createBrotliDecompress({ flush: constants.BROTLI_OPERATION_FLUSH });
    default:
      throw new FailureError({
        kind: "malformed_reply",
        message: `${party} answered in a content encoding that was not asked for.`,
      });
  }
}

function failureOfTransport(error: unknown, { party, signal, timeouts }: HttpRequest): Failure {
  if (signal.aborted) {
    if (signal.reason instanceof FailureError) return signal.reason.failure;
    return signal.reason?.name === "TimeoutError"
      ? { kind: "timeout", message: `${party} did not answer in time.` }
      : { kind: "cancelled", message: "The request was cancelled." };
  }
  const { code = "unknown cause", syscall } = error as NodeJS.ErrnoException;
  const silence = `${timeouts.idleMs / 1000} s (timeouts.idleMs)`;
  if (code === "UND_ERR_HEADERS_TIMEOUT") {
    return { kind: "timeout", message: `${party} sent no response headers for ${silence}.` };
  }
  if (code === "UND_ERR_BODY_TIMEOUT") {
    return { kind: "timeout", message: `${party} fell silent in the middle of its reply for ${silence}.` };
  }
  if (code === "UND_ERR_INVALID_ARG") {
    return { kind: "invalid_request", message: `A header of this request cannot be sent to ${party}.` };
  }
  if (UNKNOWN_AUTHORITY.test(code)) {
    const remedy = "If your company signs it, start the gateway with NODE_EXTRA_CA_CERTS set to its CA's PEM file.";
    return { kind: "unreachable", message: `The certificate of ${party} is not trusted (${code}). ${remedy}` };
  }
  if (syscall === "connect" || error instanceof AggregateError || CONNECT_ERRORS.test(code)) {
    return { kind: "unreachable", message: `Could not connect to ${party} (${code}).` };
  }
  return { kind: "cut", message: `The connection to ${party} broke (${code}).` };
}
