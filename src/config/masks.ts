import { FailureError } from "../conversation/failure.ts";
import { asFields, asString, type Fields } from "../wire/unknown.ts";
import { variableOf } from "./provider-reader.ts";

// A form can never read a secret, yet must be able to keep one while it edits what is around it. So it gets a mask in
// each secret's place, and a mask that it sends back stands for that secret.

const MASK = "***";
const KEY_MASK = /^\*\*\*(\d+)$/;
/** Some servers take their key in the query. This parameter is known not to be one. */
const PUBLIC_PARAMETER = "api-version";
const PARAMETER = /(?<=[?&])([^=&]*=)?([^&]+)/g;

export interface MaskedSettings {
  readonly baseUrl?: string;
  /** `***1`, `***2` and so on, or the name of a variable. */
  readonly apiKeys: readonly string[];
  readonly headers: Readonly<Record<string, string>>;
  readonly hasKeyCommand: boolean;
}

export type SecretSetting = "baseUrl" | "apiKey" | "headers";

const keysOf = ({ apiKey, apiKeys }: Fields): unknown[] => [apiKey ?? apiKeys ?? []].flat();
const masked = (value: unknown, mask: string) => (variableOf(asString(value) ?? "") ? String(value) : mask);

function mapHeaders<Value>(headers: unknown, change: (value: unknown, name: string) => Value): Record<string, Value> {
  return Object.fromEntries(
    Object.entries(asFields(headers) ?? {}).map(([name, value]) => [name, change(value, name)]),
  );
}

function mapQuery(url: string, change: (name: string, value: string) => string): string {
  return url.replace(/\?.*/s, (query) => query.replace(PARAMETER, (_, name = "", value) => name + change(name, value)));
}

export function maskSecrets(settings: Fields): MaskedSettings {
  const url = asString(settings.baseUrl);
  return {
    baseUrl: url && mapQuery(url, (name, value) => (name === `${PUBLIC_PARAMETER}=` ? value : MASK)),
    apiKeys: keysOf(settings).map((key, place) => masked(key, `${MASK}${place + 1}`)),
    headers: mapHeaders(settings.headers, (value) => masked(value, MASK)),
    hasKeyCommand: settings.apiKeyCommand !== undefined,
  };
}

/** The patch with the secrets of `before` in place of its masks, and the settings in which there were any. */
export function unmaskSecrets(patch: Fields, before: Fields): { patch: Fields; kept: SecretSetting[] } {
  const kept: SecretSetting[] = [];
  function restore<Secret>(setting: SecretSetting, secret: Secret | undefined): Secret {
    kept.push(setting);
    if (secret !== undefined) return secret;
    const message = `${setting}: ${MASK} stands for a stored value, and there is none in that place.`;
    throw new FailureError({ kind: "invalid_request", code: "nothing_masked", param: setting, message });
  }
  const key = (given: unknown) => {
    const place = KEY_MASK.exec(asString(given) ?? "")?.[1];
    return place === undefined ? given : restore("apiKey", keysOf(before)[Number(place) - 1]);
  };
  const header = (value: unknown, name: string) =>
    value === MASK ? restore("headers", asFields(before.headers)?.[name]) : value;
  const stored = [...(asString(before.baseUrl)?.match(/\?.*/s)?.[0] ?? "").matchAll(PARAMETER)];
  const parameter = (name: string, value: string) => {
    const place = stored.findIndex(([, other = ""]) => other === name);
    const [found] = place < 0 ? [] : stored.splice(place, 1);
    return value === MASK ? restore("baseUrl", found?.[2]) : value;
  };

  const { baseUrl, apiKey, apiKeys, headers } = patch;
  const unmasked = {
    ...patch,
    ...(typeof baseUrl === "string" && { baseUrl: mapQuery(baseUrl, parameter) }),
    ...(typeof apiKey === "string" && { apiKey: key(apiKey) }),
    ...(Array.isArray(apiKeys) && { apiKeys: apiKeys.map(key) }),
    ...(asFields(headers) && { headers: mapHeaders(headers, header) }),
  };
  return { patch: unmasked, kept };
}
