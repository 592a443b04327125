import { pipeline, type Readable, type Transform } from "node:stream";
import { constants, createBrotliDecompress, createUnzip } from "node:zlib";
import type { Dispatcher } from "undici";
import type { Config } from "../config/schema.ts";
import { type Failure, FailureError } from "../conversation/failure.ts";
import { type Headers, header } from "../wire/headers.ts";

export interface HttpRequest {
  /** Whom errors name. A URL may hold a secret. */
  readonly party: string;
  readonly method: "GET" | "POST";
  readonly url: string;
  readonly headers: Headers;
  readonly body?: Buffer | string;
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
const CONNECT_ERRORS =
  /^(ENOTFOUND|EAI_|ECONNREFUSED|UND_ERR_(CONNECT_TIMEOUT|PRX|ABORTED)|ERR_(TLS|SSL_WRONG)|UNABLE_TO_)|CERT/;

export function createTransport(env: NodeJS.ProcessEnv = process.env): Transport {
  const agents = new Map<number, Promise<Dispatcher>>();

  return {
    async request(request) {
      const { connectMs, idleMs } = request.timeouts;
      const agent = agents.get(connectMs) ?? createAgent(env, connectMs);
      agents.set(connectMs, agent);
      const { origin, pathname, search } = new URL(request.url);
      try {
        const reply = await (await agent).request({
          origin,
          path: pathname + search,
          method: request.method,
          headers: { ...request.headers, "accept-encoding": "gzip, br" },
          body: request.body,
          signal: request.signal,
          headersTimeout: idleMs,
          bodyTimeout: idleMs,
        });
        // An abort may come before anyone reads the body, and an error with no listener would end the process.
        reply.body.on("error", () => {});
        const cancel = () => void reply.body.destroy();
        return { status: reply.statusCode, headers: reply.headers, body: chunksOf(reply, request), cancel };
      } catch (error) {
        throw error instanceof FailureError ? error : new FailureError(failureOfTransport(error, request));
      }
    },
    async close() {
      await Promise.allSettled([...agents.values()].map(async (agent) => (await agent).destroy()));
    },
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
  const { Agent, EnvHttpProxyAgent } = await import("undici");
  const options = { connect: { timeout: connectMs }, keepAliveTimeout: KEEP_ALIVE_MS };
  const httpProxy = proxyUrl(env.http_proxy || env.HTTP_PROXY);
  const httpsProxy = proxyUrl(env.https_proxy || env.HTTPS_PROXY);
  const exempt = (env.no_proxy || env.NO_PROXY || "").trim();
  if ((!httpProxy && !httpsProxy) || exempt === "*") return new Agent(options);
  // A proxy's loopback is not ours, so a local model server is always reached directly.
  return new EnvHttpProxyAgent({ ...options, httpProxy, httpsProxy, noProxy: `${exempt},${LOOPBACK}` });
}

/** As for curl, the scheme may be left out. */
function proxyUrl(value: string | undefined): string {
  if (!value) return "";
  const url = value.includes("://") ? value : `http://${value}`;
  if (URL.canParse(url)) return url;
  throw new FailureError({ kind: "unreachable", message: "HTTPS_PROXY or HTTP_PROXY is not a URL." });
}

async function* chunksOf(reply: Dispatcher.ResponseData, request: HttpRequest): AsyncGenerator<Buffer> {
  try {
    const decoder = decoderFor(header(reply.headers, "content-encoding"), request.party);
    const body: Readable = decoder ? pipeline(reply.body, decoder, () => {}) : reply.body;
    yield* body;
  } catch (error) {
    throw error instanceof FailureError ? error : new FailureError(failureOfTransport(error, request));
  } finally {
    reply.body.destroy();
  }
}

function decoderFor(encoding: string | undefined, party: string): Transform | undefined {
  switch (encoding?.toLowerCase()) {
    case undefined:
    case "identity":
      return undefined;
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
  if (syscall === "connect" || error instanceof AggregateError || CONNECT_ERRORS.test(code)) {
    return { kind: "unreachable", message: `Could not connect to ${party} (${code}).` };
  }
  return { kind: "cut", message: `The connection to ${party} broke (${code}).` };
}
