import type { KeyPath } from "./mistakes.ts";
import { PRESETS, type Preset } from "./presets.ts";
import { resolveAddresses } from "./provider-addresses.ts";
import { resolveCredentials } from "./provider-credentials.ts";
import { type Findings, ProviderReader } from "./provider-reader.ts";
import type { ModelConfig, ProviderConfig, ProviderInput } from "./schema.ts";

const NATIVE_URL = /^https:\/\/chatgpt\.com\/backend-api(\/|$)/;
const TOKEN_URL = "https://auth.openai.com/oauth/token";
/** No preset may join these: its quirks would change the requests of threads that are under way at its host. */
const FOUND_BY_HOST: readonly Preset[] = ["openrouter", "deepseek", "kimi"];
/** The presets that each of these settings is for. */
const CLOUD_SETTINGS = { region: ["bedrock", "vertex"], project: ["vertex"], profile: ["bedrock"] } as const;

export function resolveProvider(
  name: string,
  input: ProviderInput,
  env: NodeJS.ProcessEnv,
  findings: Findings,
): ProviderConfig {
  const reader = new ProviderReader(name, env, findings);
  for (const [message, ...path] of contradictions(input)) reader.refuse(message, ...path);
  const { region, ...addresses } = resolveAddresses(input, reader);
  const { type, baseUrl, baseUrls } = addresses;
  const credentials = resolveCredentials(input, region, reader);
  const headers = Object.entries(input.headers ?? {}).map(([key, value]) => [
    key.toLowerCase(),
    reader.header(value, ["headers", key]) ?? "",
  ]);
  const tokenUrl = reader.url(input.tokenUrl ?? TOKEN_URL, "tokenUrl");
  const models = new Map<string, ModelConfig>(
    Array.isArray(input.models) ? input.models.map((id) => [id, {}]) : Object.entries(input.models ?? {}),
  );
  for (const [id, model] of models) {
    if (model.type === undefined || model.type in baseUrls) continue;
    reader.refuse(`the provider has no address for this type: give one in "baseUrls"`, "models", id, "type");
  }

  return {
    name,
    preset: input.preset ?? presetAt(baseUrl),
    ...addresses,
    ...credentials,
    unusable: reader.unusable,
    headers: Object.fromEntries(headers),
    models,
    dailyCapUsd: input.dailyCapUsd,
    native: input.native ?? (speaksResponses(type) && NATIVE_URL.test(baseUrl)),
    repair: input.repair ?? true,
    turnScoped: input.turnScoped ?? false,
    tokenUrl,
  };
}

function* contradictions(input: ProviderInput): Generator<[message: string, ...path: KeyPath]> {
  const { preset, auth, baseUrls } = input;
  const row = preset && PRESETS[preset];
  const type = input.type ?? row?.type;
  const keys = (["apiKey", "apiKeys", "apiKeyCommand"] as const).filter((key) => input[key] !== undefined);
  if (type === undefined) yield ['needs a "type" or a "preset"'];
  if (row?.needs?.includes("baseUrl") && !input.baseUrl && !baseUrls) yield ['this preset needs a "baseUrl"'];
  if (keys[1]) yield [`give "${keys[0]}" or "${keys[1]}", not both`, keys[1]];
  if (auth === "forward" && keys[0]) yield ["a provider that forwards has no key of its own", "auth"];
  if (auth === "entra" && keys[0]) yield [`give "${keys[0]}" or Entra, not both`, "auth"];
  if (auth === "forward" && type === "gemini") {
    yield ["no client speaks Gemini's protocol, so none has a login for it", "auth"];
  }
  if (input.native && !speaksResponses(type)) yield ["only the types chatgpt and openai can be native", "native"];
  if (baseUrls && input.baseUrl) yield ['give "baseUrl" or "baseUrls", not both', "baseUrls"];
  if (baseUrls && (preset === "bedrock" || preset === "vertex")) yield ['this preset takes one "baseUrl"', "baseUrls"];
  // A client's login belongs to the vendor of one protocol.
  if (auth === "forward" && (baseUrls || (!input.type && !input.baseUrl && (row?.also ?? row?.modelTypes)))) {
    yield ['a provider that forwards speaks one protocol: give its "type", and no "baseUrls"', "auth"];
  }
  for (const key of ["region", "project", "profile"] as const) {
    const owners = CLOUD_SETTINGS[key];
    if (input[key] && !owners.some((owner) => owner === preset)) yield [`is only for ${owners.join(" and ")}`, key];
  }
}

function speaksResponses(type: string | undefined): boolean {
  return type === "chatgpt" || type === "openai";
}

/** Some vendors' quirks apply at their host whether or not the user named the preset. A local port proves nothing. */
function presetAt(baseUrl: string): Preset | undefined {
  if (!baseUrl.startsWith("https:")) return undefined;
  const { origin, hostname } = new URL(baseUrl);
  if (hostname.endsWith(".openai.azure.com")) return "azure";
  return FOUND_BY_HOST.find((preset) => `${PRESETS[preset].baseUrl}/`.startsWith(`${origin}/`));
}
