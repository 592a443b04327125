import { type IncomingMessage, request } from "node:http";
import { request as secureRequest } from "node:https";
import { text } from "node:stream/consumers";
import { adminToken, type Home, locateHome, readGatewayRecords } from "../config/home.ts";
import { asFields, parseJson } from "../wire/unknown.ts";

const PROBE_TIMEOUT_MS = 3_000;
const CALL_TIMEOUT_MS = 30_000;

export interface CallOptions {
  /** Sent as JSON. */
  body?: unknown;
  /** Added to the URL, encoded. Undefined values are left out. */
  query?: Record<string, string | number | boolean | undefined>;
  headers?: Record<string, string>;
  /** Replaces the default deadline of 30 seconds. */
  signal?: AbortSignal;
}

/** The gateway answered, and refused. The message is the gateway's own. */
export class GatewayRefusal extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** A gateway, as the holder of one credential sees it. */
export class GatewayApi {
  readonly url: string;
  readonly #credential: () => string;

  constructor(url: string, credential: () => string) {
    this.url = url;
    this.#credential = credential;
  }

  get<Reply>(path: string, query?: CallOptions["query"]): Promise<Reply> {
    return this.call("GET", path, { query });
  }

  /** The reply's JSON, or undefined for an empty one. Encode users' text in `path` with `encodeURIComponent`. */
  async call<Reply>(method: string, path: string, options: CallOptions = {}): Promise<Reply> {
    const signal = options.signal ?? AbortSignal.timeout(CALL_TIMEOUT_MS);
    const body = await text(await this.open(method, path, { ...options, signal }));
    return (body ? JSON.parse(body) : undefined) as Reply;
  }

  /** A successful reply as a stream, with no deadline. */
  async open(method: string, path: string, options: CallOptions = {}): Promise<IncomingMessage> {
    const headers = { authorization: `Bearer ${this.#credential()}`, ...options.headers };
    const response = await send(method, this.url + path, { ...options, headers });
    const status = response.statusCode ?? 0;
    if (status >= 200 && status < 300) return response;
    throw new GatewayRefusal(status, refusalMessage(await text(response)) ?? `${method} ${path} answered ${status}.`);
  }
}

/** A running gateway of this home, as its administrator sees it. */
export class GatewayClient extends GatewayApi {
  readonly pid: number;
  readonly version: string;

  constructor(home: Home, { url, pid, version }: { url: string; pid: number; version: string }) {
    super(url, () => adminToken(home));
    this.pid = pid;
    this.version = version;
  }
}

/** The gateway of this home, if one is running. With `at`, only one at that origin. */
export async function findGateway(home: Home = locateHome(), at?: string): Promise<GatewayClient | undefined> {
  for (const record of readGatewayRecords(home)) {
    const url = reachableOrigin(record.url);
    const version = (at ?? url) === url ? await probeGateway(url) : undefined;
    if (version !== undefined) return new GatewayClient(home, { url, pid: record.pid, version });
  }
  return undefined;
}

export async function requireGateway(home: Home = locateHome()): Promise<GatewayClient> {
  const gateway = await findGateway(home);
  if (!gateway) throw new Error("The gateway is not running. Start it with `throughline serve`.");
  return gateway;
}

/** The version of the gateway at `origin`. Undefined if nothing listens there, or some other program does. */
export function probeGateway(origin: string): Promise<string | undefined> {
  return askVersion(origin, PROBE_TIMEOUT_MS).catch(() => undefined);
}

/** The same, but it throws the reason. No credential is sent. */
export async function askVersion(url: string, timeoutMs = CALL_TIMEOUT_MS): Promise<string> {
  const response = await send("GET", `${url}/healthz`, { signal: AbortSignal.timeout(timeoutMs) });
  const health = asFields(parseJson(await text(response)));
  if (health?.name === "throughline") return String(health.version);
  const moved = response.headers.location ? ` It redirects to ${response.headers.location}.` : "";
  throw new Error(`${url} answers, but not as a Throughline gateway. Check the address.${moved}`);
}

function send(method: string, address: string, { body, query, headers, signal }: CallOptions) {
  const url = new URL(address);
  for (const [name, value] of Object.entries(query ?? {})) {
    if (value !== undefined) url.searchParams.set(name, String(value));
  }
  return new Promise<IncomingMessage>((resolve, reject) => {
    // An agent of its own: the global one may follow HTTP_PROXY, and the admin token must not reach a proxy.
    const outgoing = (url.protocol === "https:" ? secureRequest : request)(
      url,
      { method, headers, signal, agent: false },
      resolve,
    );
    outgoing.on("error", (cause: NodeJS.ErrnoException) => {
      const advice = /CERT|SIGNATURE/.test(cause.code ?? "") ? " For a company's own CA, set NODE_EXTRA_CA_CERTS." : "";
      reject(
        new Error(
          `The gateway at ${url.origin} did not answer: ${cause.message || cause.code}${advice && `.${advice}`}`,
          { cause },
        ),
      );
    });
    if (body === undefined) outgoing.end();
    else outgoing.setHeader("content-type", "application/json").end(JSON.stringify(body));
  });
}

/** A gateway may listen on every interface, but that address is not one to connect to. */
export function reachableOrigin(address: string): string {
  const url = new URL(address);
  if (url.hostname === "0.0.0.0") url.hostname = "127.0.0.1";
  if (url.hostname === "[::]") url.hostname = "[::1]";
  return url.origin;
}

export function refusalMessage(body: string): string | undefined {
  try {
    const { error } = JSON.parse(body);
    const message: unknown = error?.message ?? error;
    return typeof message === "string" ? message : undefined;
  } catch {
    return undefined;
  }
}
