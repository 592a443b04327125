import type { KeyPath, Mistake } from "./mistakes.ts";
import { PRESET_NAMES, PRESETS, type Preset, VENDOR_URLS } from "./presets.ts";
import type { ModelConfig, ProviderConfig, ProviderInput } from "./schema.ts";

const NATIVE_URL = /^https:\/\/chatgpt\.com\/backend-api(\/|$)/;
const TOKEN_URL = "https://auth.openai.com/oauth/token";
const HEADER_VALUE = /^[\x20-\x7e]+$/;

export interface Findings {
  readonly mistakes: Mistake[];
  readonly warnings: Mistake[];
}

/** The variable that a whole value of the form `$NAME` or `${NAME}` stands for. */
export function variableOf(value: string): string | undefined {
  const match = /^\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})$/.exec(value);
  return match?.[1] ?? match?.[2];
}

/** Undefined if the value names a variable that is unset or empty. */
export function expand(value: string, env: NodeJS.ProcessEnv): string | undefined {
  const variable = variableOf(value);
  return variable === undefined ? value : env[variable]?.trim() || undefined;
}

/** An unset variable takes only its own provider out of service: a service's environment often lacks one. */
export function resolveProvider(
  name: string,
  input: ProviderInput,
  env: NodeJS.ProcessEnv,
  findings: Findings,
): ProviderConfig {
  const at = (...path: KeyPath) => ["providers", name, ...path];
  const refuse = (message: string, ...path: KeyPath) => findings.mistakes.push({ path: at(...path), message });
  let unusable: string | undefined;

  const read = (value: string, path: KeyPath, required = true) => {
    const expanded = expand(value, env);
    if (expanded !== undefined) return expanded;
    const message = `${value} is not set in the gateway's environment`;
    findings.warnings.push({ path: at(...path), message });
    if (required) unusable ??= message;
    return undefined;
  };
  const readHeader = (value: string, path: KeyPath, required = true) => {
    const expanded = read(value, path, required);
    if (expanded && !HEADER_VALUE.test(expanded)) refuse("has a character that a header cannot carry", ...path);
    return expanded;
  };
  const readUrl = (value: string, key: string) => {
    const expanded = read(value, [key]);
    const url = expanded && normalizeUrl(expanded);
    if (expanded && !url) refuse("expected an http:// or https:// URL with no user name or password", key);
    return url ?? "";
  };

  for (const [message, ...path] of contradictions(input)) refuse(message, ...path);
  const type = input.type ?? PRESETS[input.preset ?? "ollama"].type;
  const defaultUrl = (input.preset && PRESETS[input.preset].baseUrl) ?? VENDOR_URLS[type];
  const baseUrl = readUrl(input.baseUrl ?? defaultUrl, "baseUrl");
  const keys = input.apiKeys?.map((key, index) => readHeader(key, ["apiKeys", index], false)) ?? [];
  if (input.apiKey !== undefined) keys.push(readHeader(input.apiKey, ["apiKey"]));
  const apiKeys = [...new Set(keys.filter((key) => key !== undefined))];
  if (keys.length > 0 && apiKeys.length === 0) unusable ??= "none of its keys is set in the gateway's environment";
  const headers = Object.entries(input.headers ?? {}).map(([key, value]) => [
    key.toLowerCase(),
    readHeader(value, ["headers", key]) ?? "",
  ]);
  const tokenUrl = readUrl(input.tokenUrl ?? TOKEN_URL, "tokenUrl");

  return {
    name,
    type,
    preset: input.preset ?? presetAt(baseUrl),
    baseUrl,
    auth: keys.length > 0 ? "keys" : (input.auth ?? (type === "chatgpt" ? "accounts" : "none")),
    apiKeys,
    unusable,
    headers: Object.fromEntries(headers),
    models: new Map<string, ModelConfig>(
      Array.isArray(input.models) ? input.models.map((id) => [id, {}]) : Object.entries(input.models ?? {}),
    ),
    dailyCapUsd: input.dailyCapUsd,
    native: input.native ?? (speaksResponses(type) && NATIVE_URL.test(baseUrl)),
    turnScoped: input.turnScoped ?? false,
    tokenUrl,
  };
}

function* contradictions(input: ProviderInput): Generator<[message: string, ...path: KeyPath]> {
  const type = input.type ?? (input.preset && PRESETS[input.preset].type);
  if (type === undefined) yield ['needs a "type" or a "preset"'];
  if (input.preset && !PRESETS[input.preset].baseUrl && !input.baseUrl) yield ['this preset needs a "baseUrl"'];
  if (input.apiKey && input.apiKeys) yield ['give "apiKey" or "apiKeys", not both', "apiKeys"];
  if (input.auth && (input.apiKey || input.apiKeys)) yield ["a provider that forwards has no key of its own", "auth"];
  if (input.auth && type === "gemini") yield ["no client speaks Gemini's protocol, so none has a login for it", "auth"];
  if (input.native && !speaksResponses(type)) yield ["only the types chatgpt and openai can be native", "native"];
}

function speaksResponses(type: string | undefined): boolean {
  return type === "chatgpt" || type === "openai";
}

/** Spellings of one address must give one destination, or a cosmetic edit would strip a thread's reasoning. */
function normalizeUrl(text: string): string | undefined {
  if (!URL.canParse(text)) return undefined;
  const url = new URL(text);
  if (!/^https?:$/.test(url.protocol) || url.username || url.password) return undefined;
  return url.origin + url.pathname.replace(/\/+$/, "") + url.search;
}

/** A vendor's quirks apply at its host whether or not the user named the preset. A local port proves nothing. */
function presetAt(baseUrl: string): Preset | undefined {
  if (!baseUrl.startsWith("https:")) return undefined;
  const { origin, hostname } = new URL(baseUrl);
  if (hostname.endsWith(".openai.azure.com")) return "azure";
  return PRESET_NAMES.find((preset) => `${PRESETS[preset].baseUrl}/`.startsWith(`${origin}/`));
}
