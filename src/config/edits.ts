import { asFields, asString, type Fields } from "../wire/unknown.ts";
import type { Change } from "./document.ts";
import { ConfigError } from "./mistakes.ts";
import { detectProviders } from "./presets.ts";
import { variableOf } from "./resolve-provider.ts";
import { type Retention, retentionSchema } from "./schema.ts";

const RETENTION = "nativeReasoningRetention";
const CREDENTIALS = ["apiKey", "apiKeys", "auth"];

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
export function publicSettings({ apiKey, apiKeys, headers, ...rest }: Fields): Fields {
  const named = (values: unknown[]) => values.every((value) => variableOf(asString(value) ?? "") !== undefined);
  return {
    ...rest,
    baseUrl: asString(rest.baseUrl)?.includes("?") ? undefined : rest.baseUrl,
    apiKey: named([apiKey]) ? apiKey : undefined,
    apiKeys: named([apiKeys].flat()) ? apiKeys : undefined,
    headers: named(Object.values(asFields(headers) ?? {})) ? headers : undefined,
  };
}

/** A secret that could be pointed at any host could be read back there, so it has to be given again. */
export function refuseToMoveSecrets(before: Fields, patch: Fields): void {
  const given = CREDENTIALS.some((key) => patch[key]);
  const kept = ["apiKey", "apiKeys", "headers"].find(
    (key) => before[key] !== undefined && patch[key] === undefined && (key === "headers" || !given),
  );
  if (kept) throw new ConfigError(`The provider moves to another host: give its "${kept}" again, or null to drop it.`);
}
