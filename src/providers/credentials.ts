import { createHmac } from "node:crypto";
import type { KeySource } from "../config/schema.ts";
import type { ClientProtocol } from "../conversation/items.ts";
import type { Pieces } from "../wire/body-write.ts";
import { type Headers, header } from "../wire/headers.ts";
import { asFields, asNumber, asString, parseJson } from "../wire/unknown.ts";
import type { Vendor } from "./vendors.ts";

/** What an agent with no login is given, so that it starts. It counts as no credential. */
export const NO_LOGIN = "throughline-no-login";

/** These say whose request it is, so they travel with the client's credential or not at all. */
export const IDENTITY_HEADERS = [
  ...["authorization", "x-api-key", "api-key", "x-goog-api-key"],
  ...["chatgpt-account-id", "openai-organization", "openai-project"],
];

/** Whom a provider sees. `id` is the issuer's account. */
export type Account =
  | { readonly kind: "none" | "login"; readonly id: string }
  | { readonly kind: "key"; readonly id: string; readonly key: string }
  /** Its credential comes from a program or a cloud's sign-in, and changes while the account stays the same. */
  | { readonly kind: "minted"; readonly id: string; readonly source: KeySource }
  | { readonly kind: "forwarded"; readonly id: string; readonly subscription: boolean };

export const NO_ACCOUNT: Account = { kind: "none", id: "none" };

/** What makes one request an account's. */
export interface Credential {
  readonly headers: Headers;
  /** To be kept out of errors. */
  readonly secret?: string;
  /** Gives the headers that depend on the finished request. */
  sign?(request: { url: string; body: Buffer | Pieces; service?: string }): Promise<Headers>;
}

/** The credential that a client sent for its own vendor. */
export interface ClientCredential {
  readonly secret: string;
  /** Set for a plan's login, as opposed to an API key: the protocol of the vendor that issued it. */
  readonly login?: ClientProtocol;
  readonly accountId?: string;
}

export function clientCredential(headers: Headers): ClientCredential | undefined {
  const bearer = header(headers, "authorization")?.replace(/^Bearer\b\s*/i, "");
  const secret = [bearer, header(headers, "x-api-key"), header(headers, "api-key")].find(
    (value) => value && value !== NO_LOGIN,
  );
  if (secret === undefined) return undefined;
  if (secret.startsWith("sk-ant-oat")) return { secret, login: "messages" };
  const accountId = readClaims(secret).accountId ?? header(headers, "chatgpt-account-id");
  return accountId === undefined ? { secret } : { secret, login: "responses", accountId };
}

export function forwardedCredential(headers: Headers): Credential {
  const own = IDENTITY_HEADERS.filter((name) => header(headers, name)?.endsWith(NO_LOGIN) === false);
  return {
    headers: Object.fromEntries(own.map((name) => [name, headers[name]])),
    secret: clientCredential(headers)?.secret,
  };
}

export function keyCredential(vendor: Vendor, key: string): Credential {
  return { headers: vendor.keyHeader ? { [vendor.keyHeader]: key } : { authorization: `Bearer ${key}` }, secret: key };
}

/** What a ChatGPT token says of itself. Checking its signature is the provider's job. */
export function readClaims(token: string): { accountId?: string; email?: string; expiresAt?: number } {
  const payload = token.split(".")[1];
  if (payload === undefined) return {};
  const claims = asFields(parseJson(Buffer.from(payload, "base64url").toString()));
  const seconds = asNumber(claims?.exp);
  return {
    accountId: asString(asFields(claims?.["https://api.openai.com/auth"])?.chatgpt_account_id) || undefined,
    email: asString(claims?.email),
    expiresAt: seconds === undefined ? undefined : seconds * 1000,
  };
}

/** The same on every node of a store, and of no use for guessing the key. */
export function keyAccountId(salt: string, key: string): string {
  return `key-${createHmac("sha256", salt).update(key).digest("hex").slice(0, 16)}`;
}
