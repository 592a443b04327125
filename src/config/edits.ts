import { FailureError } from "../conversation/failure.ts";
import { asFields, asString, type Fields } from "../wire/unknown.ts";
import type { Change } from "./document.ts";
import type { SecretSetting } from "./masks.ts";
import { ConfigError } from "./mistakes.ts";
import { detectProviders } from "./presets.ts";
import { variableOf } from "./provider-reader.ts";
import { type ProviderConfig, type Retention, retentionSchema } from "./schema.ts";

const RETENTION = "nativeReasoningRetention";
const CREDENTIALS = ["apiKey", "apiKeys", "apiKeyCommand", "auth"];
/** Narrower than each cloud's whole domain, under which anyone can rent a server. */
const CLOUD_ORIGINS = {
  aws: /^https:\/\/bedrock-(mantle\.[\w-]+\.api\.aws|runtime(-fips)?\.[a-z]+(-[a-z]+)+-\d\.amazonaws\.com)$/,
  google: /^https:\/\/([\w-]+-)?aiplatform\.(\w+\.rep\.)?googleapis\.com$/,
  entra: /^https:\/\/[\w-]+\.(openai|services\.ai|cognitiveservices)\.azure\.com$/,
};

/** Changes just the switches that are given; null restores the defaults. */
export function retentionChanges(written: Fields, patch: Partial<Retention> | null): Change[] {
  if (patch === null) return [{ path: [RETENTION] }];
  // An invalid setting counts as off. Mending one key of it must not bring the other to life.
  if (!retentionSchema.nullish().safeParse(written[RETENTION]).success) return [{ path: [RETENTION], value: patch }];
  return Object.entries(patch).map(([key, value]) => ({ path: [RETENTION, key], value }));
}

/** The providers as written or, where there are none, as detected. */
export function writtenProviders(written: Fields, env: NodeJS.ProcessEnv): Map<string, Fields> {
  const providers = asFields(written.providers) ?? detectProviders(env);
  return new Map(Object.entries(providers).map(([name, settings]) => [name, asFields(settings) ?? {}]));
}

/** Merges a patch into a provider, where null removes a key. Without a patch, removes the provider. */
export function providerChanges(written: Fields, env: NodeJS.ProcessEnv, name: string, patch?: Fields): Change[] {
  // The first provider in the file would otherwise put an end to all the detected ones.
  const kept = written.providers === undefined ? [{ path: ["providers"], value: detectProviders(env) }] : [];
  if (patch === undefined) return [...kept, { path: ["providers", name] }];

  const replaced = CREDENTIALS.some((key) => patch[key]) ? CREDENTIALS.map((key) => [key, null]) : [];
  const merged = Object.entries({ ...Object.fromEntries(replaced), ...patch });
  if (!writtenProviders(written, env).has(name)) {
    const value = Object.fromEntries(merged.filter(([, setting]) => setting !== null));
    return [...kept, { path: ["providers", name], value }];
  }
  return [...kept, ...merged.map(([key, value]) => ({ path: ["providers", name, key], value: value ?? undefined }))];
}

/** A provider's settings without its secrets. The name of a variable is none. */
export function publicSettings({ apiKey, apiKeys, apiKeyCommand, headers, ...rest }: Fields): Fields {
  const named = (values: unknown[]) => values.every((value) => variableOf(asString(value) ?? "") !== undefined);
  const hasQuery = (urls: unknown) => JSON.stringify(urls)?.includes("?");
  return {
    ...rest,
    baseUrl: hasQuery(rest.baseUrl) ? undefined : rest.baseUrl,
    baseUrls: hasQuery(rest.baseUrls) ? undefined : rest.baseUrls,
    apiKey: named([apiKey]) ? apiKey : undefined,
    apiKeys: named([apiKeys].flat()) ? apiKeys : undefined,
    headers: named(Object.values(asFields(headers) ?? {})) ? headers : undefined,
  };
}

/** Whoever holds the admin token need not be someone who may run programs on the gateway's machine. */
export function refuseCommands(patch: Fields): void {
  if ((patch.apiKeyCommand ?? null) === null) return;
  throw new ConfigError('"apiKeyCommand" runs a program, so it can be set only in the config file.');
}

/** The machine's own sign-in to a cloud opens far more than models, so the API may point it only at that cloud. */
export function refuseToExposeSignIn(before: ProviderConfig | undefined, after: ProviderConfig | undefined): void {
  const exposure = (provider: ProviderConfig | undefined) => {
    const kind = provider?.keySource?.kind;
    if (provider === undefined || kind === undefined || kind === "command") return [];
    return originsOf(provider)
      .filter((origin) => !CLOUD_ORIGINS[kind].test(origin))
      .map((origin) => `${kind} ${origin}`);
  };
  if (exposure(after).every((entry) => exposure(before).includes(entry))) return;
  throw new ConfigError(
    "This provider would send the machine's own cloud credentials to a host outside that cloud. " +
      'Give it an "apiKey", or set its address in the config file.',
  );
}

/** Everywhere that a provider's credentials may be sent. */
export function originsOf({ baseUrls, invokeUrl }: ProviderConfig): string[] {
  return [...new Set([...Object.values(baseUrls), invokeUrl].flatMap((url) => (url ? new URL(url).origin : [])))];
}

/** A secret that could be pointed at any host could be read back there, so it has to be given again. A mask of it is not enough. */
export function refuseToMoveSecrets(before: Fields, patch: Fields, masked: readonly SecretSetting[]): void {
  const given = CREDENTIALS.some((key) => patch[key]);
  if (before.apiKeyCommand !== undefined && patch.apiKeyCommand !== null && !given) {
    throw new ConfigError('A provider with an "apiKeyCommand" can move to another host only in the config file.');
  }
  const kept =
    masked[0] ??
    ["apiKey", "apiKeys", "headers"].find(
      (key) => before[key] !== undefined && patch[key] === undefined && (key === "headers" || !given),
    );
  if (kept) throw secretWouldMove(kept, `give its "${kept}" again, since a stored one is never sent to a new host.`);
}

export function secretWouldMove(param: string, remedy: string): FailureError {
  const message = `The provider moves to another host: ${remedy}`;
  return new FailureError({ kind: "invalid_request", code: "secret_would_move", param, message });
}
