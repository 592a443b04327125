import { PRESETS } from "./presets.ts";
import type { ProviderReader } from "./provider-reader.ts";
import type { KeySource, ProviderConfig, ProviderInput } from "./schema.ts";

export type Credentials = Pick<ProviderConfig, "auth" | "apiKeys" | "keySource">;

const ENTRA_SCOPES = {
  foundry: "https://ai.azure.com/.default",
  azure: "https://cognitiveservices.azure.com/.default",
};

/** What the config says comes first, then the preset's variable, and last a cloud's own sign-in on this machine. */
export function resolveCredentials(
  input: ProviderInput,
  region: string | undefined,
  reader: ProviderReader,
): Credentials {
  if (input.auth === "forward") return { auth: "forward", apiKeys: [] };
  const keys = input.apiKeys?.map((key, index) => reader.header(key, ["apiKeys", index], false)) ?? [];
  const single = input.apiKey ?? presetKey(input, reader);
  if (single !== undefined) keys.push(reader.header(single, ["apiKey"]));
  if (keys.length > 0) {
    const apiKeys = [...new Set(keys.filter((key) => key !== undefined))];
    if (apiKeys.length === 0) reader.unusable ??= "none of its keys is set in the gateway's environment";
    return { auth: "keys", apiKeys };
  }
  const keySource = keySourceOf(input, region, reader);
  if (keySource !== undefined) return { auth: "keys", apiKeys: [], keySource };
  return { auth: input.type === "chatgpt" ? "accounts" : "none", apiKeys: [] };
}

function presetKey(input: ProviderInput, reader: ProviderReader): string | undefined {
  const { preset } = input;
  if (preset === undefined || input.apiKeys || input.apiKeyCommand || input.auth || input.profile) return undefined;
  const { keyVariable, keyOptional } = PRESETS[preset];
  // A vendor's key does not follow a preset to another address unasked, but these two clouds sign in wherever they are.
  const isElsewhere = (input.baseUrl ?? input.baseUrls) !== undefined && preset !== "bedrock" && preset !== "foundry";
  if (keyVariable === undefined || isElsewhere || hasCredentialHeader(input)) return undefined;
  return keyOptional && reader.variable(keyVariable) === undefined ? undefined : `$${keyVariable}`;
}

function keySourceOf(input: ProviderInput, region = "", reader: ProviderReader): KeySource | undefined {
  const { preset, apiKeyCommand, profile } = input;
  if (apiKeyCommand !== undefined) return { kind: "command", command: apiKeyCommand };
  if (input.auth === "entra") return { kind: "entra", scope: ENTRA_SCOPES[preset === "foundry" ? preset : "azure"] };
  if (hasCredentialHeader(input)) return undefined;
  if (preset === "foundry") return { kind: "entra", scope: ENTRA_SCOPES.foundry };
  if (preset === "bedrock") return { kind: "aws", region, profile: profile && reader.text(profile, ["profile"]) };
  return preset === "vertex" ? { kind: "google" } : undefined;
}

function hasCredentialHeader({ headers = {} }: ProviderInput): boolean {
  return Object.keys(headers).some((name) => /^(authorization|(x-(goog-)?)?api-key)$/i.test(name));
}
