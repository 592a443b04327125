import type { Headers } from "../wire/headers.ts";
import type { Config } from "./schema.ts";

export const REDACTED = "[redacted]";

const MAX_HELD = 1_000;

/**
 * The secrets that this process has been given, oldest first. One list serves all of its gateways: a secret is no less
 * one for being another's. A client's own login is never among them, or a tenant could blank words out of others' text.
 */
const held = new Set<string>();

/** Anything else is a placeholder, such as `ollama` or `not-needed`, that may well be an ordinary word. */
const isDistinctive = (secret: string) => secret.length >= (/\d/.test(secret) ? 8 : 16);

/** Has these redacted from now on, whatever they look like. */
export function holdSecrets(...secrets: readonly (string | undefined)[]): void {
  for (const secret of secrets) if (secret !== undefined && isDistinctive(secret)) held.add(secret);
  for (const oldest of held) if (held.size <= MAX_HELD || !held.delete(oldest)) break;
}

export function holdSecretsOf({ providers, store }: Pick<Config, "providers" | "store">): void {
  for (const provider of providers.values()) holdSecrets(...provider.apiKeys, ...secretsInSettings(provider));
  if (store.url !== undefined) holdSecrets(...secretsInUrl(store.url));
}

/** The credentials in a provider's or a request's headers and URL. */
export function secretsInSettings({ headers, baseUrl }: { headers: Headers; baseUrl: string }): string[] {
  const values = Object.entries(headers).flatMap(([name, value]) => (isSecretName(name) ? (value ?? []) : []));
  return [...values.map((value) => value.replace(/^(Bearer|Basic) /i, "")), ...secretsInUrl(baseUrl)];
}

export const isSecretName = (name: string): boolean => /auth|key|token|secret|password|cookie|^(sig|code)$/i.test(name);

function secretsInUrl(address: string): string[] {
  if (!URL.canParse(address)) return [];
  const { password, searchParams } = new URL(address);
  return [password, ...[...searchParams].flatMap(([name, value]) => (isSecretName(name) ? value : []))];
}

export function withoutHeldSecrets(text: string): string {
  let rest = text;
  for (const secret of held) if (rest.includes(secret)) rest = rest.replaceAll(secret, REDACTED);
  return rest;
}
