import { type IncomingMessage, request } from "node:http";
import { text } from "node:stream/consumers";
import { adminToken, type Home, locateHome, readGatewayRecords } from "../config/home.ts";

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

/** A running gateway, as its administrator sees it. */
export class GatewayClient {
  readonly url: string;
  readonly pid: number;
  readonly version: string;
  readonly #home: Home;

  constructor(home: Home, { url, pid, version }: { url: string; pid: number; version: string }) {
    this.#home = home;
    this.url = url;
    this.pid = pid;
    this.version = version;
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
    const headers = { authorization: `Bearer ${adminToken(this.#home)}`, ...options.headers };
    const response = await send(method, this.url + path, { ...options, headers }).catch((cause: Error) => {
      throw new Error(`The gateway at ${this.url} did not answer: ${cause.message}`, { cause });
    });
    const status = response.statusCode ?? 0;
    if (status >= 200 && status < 300) return response;
    throw new GatewayRefusal(status, refusalMessage(await text(response)) ?? `${method} ${path} answered ${status}.`);
  }
}

/** The gateway of this home, if one is running. */
export async function findGateway(home: Home = locateHome()): Promise<GatewayClient | undefined> {
  for (const record of readGatewayRecords(home)) {
    const url = reachableOrigin(record.url);
    const version = await probeGateway(url);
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
export async function probeGateway(origin: string): Promise<string | undefined> {
  try {
    const response = await send("GET", `${origin}/healthz`, { signal: AbortSignal.timeout(PROBE_TIMEOUT_MS) });
    const { name, version } = JSON.parse(await text(response));
    return name === "throughline" ? String(version) : undefined;
  } catch {
    return undefined;
  }
}

function send(method: string, address: string, { body, query, headers, signal }: CallOptions) {
  const url = new URL(address);
  for (const [name, value] of Object.entries(query ?? {})) {
    if (value !== undefined) url.searchParams.set(name, String(value));
  }
  return new Promise<IncomingMessage>((resolve, reject) => {
    // An agent of its own: the global one may follow HTTP_PROXY, and the admin token must not reach a proxy.
    const outgoing = request(url, { method, headers, signal, agent: false }, resolve).on("error", reject);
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

function refusalMessage(body: string): string | undefined {
  try {
    const { error } = JSON.parse(body);
    const message: unknown = error?.message ?? error;
    return typeof message === "string" ? message : undefined;
  } catch {
    return undefined;
  }
}
