import { type BaseUrls, PRESETS, PROVIDER_TYPES, type ProviderType, VENDOR_URLS } from "./presets.ts";
import type { ProviderReader } from "./provider-reader.ts";
import type { ProviderConfig, ProviderInput } from "./schema.ts";

export type Addresses = Pick<ProviderConfig, "type" | "baseUrl" | "baseUrls" | "modelTypes" | "invokeUrl">;

/** The variables are those that the clouds' own tools read. A value becomes part of a host or a path. */
const PLACES = {
  bedrockRegion: { key: "region", variables: ["AWS_REGION", "AWS_DEFAULT_REGION"], example: "us-east-1" },
  vertexRegion: { key: "region", variables: ["CLOUD_ML_REGION", "GOOGLE_CLOUD_LOCATION"], example: "us-east5" },
  project: {
    key: "project",
    variables: ["ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_CLOUD_PROJECT"],
    example: "my-project",
  },
} as const;
const FORMS = { region: /^[a-z][a-z\d-]*$/, project: /^[a-z\d][a-z\d.:-]*$/ };

/** Which protocols a provider speaks, and where. A `type` or a `baseUrl` in the config fixes the protocol. */
export function resolveAddresses(input: ProviderInput, reader: ProviderReader): Addresses & { region?: string } {
  const baseUrl = input.baseUrl === undefined ? undefined : reader.url(input.baseUrl, "baseUrl");
  if (input.preset === "bedrock") return onCloud(input, bedrockAddresses(input, baseUrl, reader), reader);
  if (input.preset === "vertex") return onCloud(input, vertexAddresses(input, baseUrl, reader), reader);

  const row = input.preset && PRESETS[input.preset];
  const known: BaseUrls = row ? { [row.type]: row.baseUrl, ...row.also } : {};
  if (input.baseUrls !== undefined) {
    const written = Object.entries(input.baseUrls).map(([type, url]) => [type, reader.url(url, "baseUrls", type)]);
    const baseUrls: BaseUrls = Object.fromEntries(written);
    const type = input.type ?? [row?.type, ...PROVIDER_TYPES].find((one) => one && one in baseUrls) ?? "chat";
    if (!(type in baseUrls)) reader.refuse(`has no address for the type "${type}"`, "baseUrls");
    return { type, baseUrl: baseUrls[type] ?? "", baseUrls, modelTypes: row?.modelTypes };
  }
  if (row?.baseUrl !== undefined && input.type === undefined && baseUrl === undefined) {
    return { type: row.type, baseUrl: row.baseUrl, baseUrls: known, modelTypes: row.modelTypes };
  }
  const typeAtUrl = [row?.type, ...PROVIDER_TYPES].find((one) => one && baseUrl && known[one] === baseUrl);
  const type = input.type ?? typeAtUrl ?? row?.type ?? "chat";
  let url = baseUrl ?? known[type] ?? row?.baseUrl ?? VENDOR_URLS[type];
  // The portal shows a resource's address with or without the path of its Claude endpoint.
  if (input.preset === "foundry" && url)
    url = beneath(url.replace(/\/anthropic(\/v1(\/messages)?)?$/, ""), "/anthropic");
  return { type, baseUrl: url, baseUrls: { [type]: url } };
}

type CloudAddresses = Pick<Addresses, "baseUrls" | "invokeUrl"> & { region?: string };

/** On Bedrock and Vertex, a `baseUrl` stands for the cloud's host, and each model keeps its own protocol. */
function onCloud(input: ProviderInput, addresses: CloudAddresses, reader: ProviderReader) {
  const row = PRESETS[input.preset ?? "bedrock"];
  const type: ProviderType = input.type ?? row.type;
  const baseUrl = addresses.baseUrls[type];
  if (baseUrl === undefined) reader.refuse(`expected one of ${Object.keys(addresses.baseUrls).join(", ")}`, "type");
  const baseUrls = input.type ? { [type]: baseUrl } : addresses.baseUrls;
  return { ...addresses, type, baseUrl: baseUrl ?? "", baseUrls, modelTypes: input.type ? undefined : row.modelTypes };
}

function bedrockAddresses(input: ProviderInput, baseUrl: string | undefined, reader: ProviderReader): CloudAddresses {
  const inHost = /\bbedrock-[\w-]+\.([a-z\d-]+)\./.exec(baseUrl ?? "")?.[1];
  const region = readPlace(PLACES.bedrockRegion, input.region ?? inHost, reader);
  const root = baseUrl?.replace(/\/anthropic$/, "") ?? (region ? `https://bedrock-mantle.${region}.api.aws` : "");
  const invokeUrl = baseUrl ?? (region && `https://bedrock-runtime.${region}.amazonaws.com`);
  const onlyMessages = /\bbedrock-mantle\.|\/anthropic$/.test(baseUrl ?? "");
  const onlyInvoke = /\bbedrock-runtime\b/.test(baseUrl ?? "");
  return {
    region,
    baseUrls: {
      anthropic: onlyInvoke ? root : beneath(root, "/anthropic"),
      openai: beneath(root, "/openai/v1"),
      chat: beneath(root, onlyInvoke ? "/openai/v1" : "/v1"),
    },
    invokeUrl: onlyMessages ? undefined : invokeUrl,
  };
}

function vertexAddresses(input: ProviderInput, baseUrl: string | undefined, reader: ProviderReader): CloudAddresses {
  const region = readPlace(PLACES.vertexRegion, input.region, reader, "global");
  // With an API key and no project, Vertex is in what Google calls express mode.
  const isExpress = (input.apiKey ?? input.apiKeys) !== undefined && input.project === undefined;
  const project = isExpress ? undefined : readPlace(PLACES.project, input.project, reader);
  const host = baseUrl?.replace(/\/v1(beta1)?$/, "") ?? (region ? `https://${vertexHost(region)}` : "");
  const place = isExpress ? "" : `/projects/${project}/locations/${region}`;
  return {
    baseUrls: {
      anthropic: beneath(host, `/v1${place}/publishers/anthropic`),
      // The version that Google's own SDK asks for.
      gemini: beneath(host, `/v1beta1${place}/publishers/google`),
    },
  };
}

function vertexHost(region: string): string {
  if (region === "global") return "aiplatform.googleapis.com";
  if (region === "us" || region === "eu") return `aiplatform.${region}.rep.googleapis.com`;
  return `${region}-aiplatform.googleapis.com`;
}

function readPlace(
  { key, variables, example }: (typeof PLACES)[keyof typeof PLACES],
  written: string | undefined,
  reader: ProviderReader,
  fallback?: string,
): string | undefined {
  if (written === undefined && fallback === undefined && reader.variable(...variables) === undefined) {
    return reader.lack(`it needs a "${key}", such as "${example}", or $${variables[0]}`, []);
  }
  const given = written === undefined ? (reader.variable(...variables) ?? fallback) : reader.text(written, [key]);
  const place = given?.toLowerCase();
  if (place === undefined || FORMS[key].test(place)) return place;
  reader.refuse(`expected a ${key} such as "${example}"`, key);
  return undefined;
}

/** An address that could not be read stays empty. */
function beneath(url: string, path: string): string {
  return url === "" ? url : url.replace(/(?=\?)|$/, path);
}
