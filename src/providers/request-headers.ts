import { VERSION } from "../config/home.ts";
import type { ProviderConfig } from "../config/schema.ts";
import { type Headers, header } from "../wire/headers.ts";
import { type Credential, IDENTITY_HEADERS } from "./credentials.ts";
import type { Vendor } from "./vendors.ts";

/** About the hop from the client to us, or about a body that is no longer the same. */
const THIS_HOP = new Set([
  ...["host", "connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "expect", "via"],
  ...["accept-encoding", "cookie", "origin", "referer", "forwarded", "x-real-ip", "idempotency-key", "http2-settings"],
  // It would choose which Google Cloud project pays.
  "x-goog-user-project",
  ...IDENTITY_HEADERS,
]);
const THIS_HOP_PREFIX = /^(content-|proxy-|sec-|cf-|x-forwarded-|x-throughline-|x-amz-|x-amzn-oidc-|x-auth-request-)/;

/** Members of a list that speak of the client's login or of its socket. */
const BETAS = [
  { name: "anthropic-beta", member: /^oauth-/, forwarded: true },
  { name: "openai-beta", member: /^responses_websockets=/, forwarded: false },
];

export interface HeaderSources {
  readonly provider: ProviderConfig;
  readonly vendor: Vendor;
  readonly credential: Credential;
  readonly forwarded: boolean;
  /** Absent unless the client speaks the provider's protocol. */
  readonly client?: Headers;
  readonly codec?: Headers;
}

/** Headers that we have never heard of pass through. Each later source overrides the earlier ones. */
export function requestHeaders(sources: HeaderSources): Record<string, string | string[] | undefined> {
  const { client = {} } = sources;
  const headers: Record<string, string | string[] | undefined> = {
    "user-agent": `throughline/${VERSION}`,
    ...sources.vendor.headers,
  };
  const hopByHop = listOf(header(client, "connection")?.toLowerCase());
  for (const name in client) {
    if (!THIS_HOP.has(name) && !THIS_HOP_PREFIX.test(name) && !hopByHop.includes(name)) headers[name] = client[name];
  }
  Object.assign(headers, sources.codec);
  for (const { name, member, forwarded } of BETAS) {
    if (headers[name] === undefined || (forwarded && sources.forwarded)) continue;
    const kept = listOf(String(headers[name])).filter((beta) => !member.test(beta));
    headers[name] = kept.join(",") || undefined;
  }
  return Object.assign(headers, sources.provider.headers, sources.credential.headers);
}

function listOf(value: string | undefined): string[] {
  return value?.split(",").map((member) => member.trim()) ?? [];
}
