import { AnthropicBedrock, AnthropicBedrockMantle } from "@anthropic-ai/bedrock-sdk";
import { AnthropicFoundry } from "@anthropic-ai/foundry-sdk";
import Anthropic from "@anthropic-ai/sdk";
import { AnthropicVertex } from "@anthropic-ai/vertex-sdk";
import { GoogleGenAI } from "@google/genai";
import { GoogleAuth } from "google-auth-library";
import { describe, expect, test } from "vitest";
import { AWS_KEYS, signedFor } from "./vendors.ts";
import { useVendors } from "./world.ts";

// The same call goes to a cloud twice: from the vendor's own SDK, and from Anthropic's through the gateway.

const world = useVendors();

const ARN = "arn:aws:bedrock:eu-west-1:000000000000:application-inference-profile/abc123";
const { AWS_ACCESS_KEY_ID: awsAccessKey, AWS_SECRET_ACCESS_KEY: secret, AWS_SESSION_TOKEN: awsSessionToken } = AWS_KEYS;
const aws = { awsRegion: "eu-west-1", awsAccessKey, awsSessionToken };
const googleOptions = () => ({ keyFile: world.env.GOOGLE_APPLICATION_CREDENTIALS, projectId: "acme" });
const invoke = (options) => new AnthropicBedrock({ baseURL: `${world.origin}/aws`, ...options });
const mantle = (options) => new AnthropicBedrockMantle({ baseURL: `${world.origin}/aws/anthropic`, ...options });
const foundry = (options) => new AnthropicFoundry({ baseURL: `${world.origin}/foundry/anthropic`, ...options });
const ENTRA_TOKEN = "eyJhbGciOiJub25lIn0.e30.made-up";

const CLOUDS: [name: string, preset: string, settings: object, model: string, sdk: () => any][] = [
  [
    "InvokeModel, signed",
    "bedrock",
    {},
    "anthropic.claude-sonnet-4-5-20250929-v1:0",
    () => invoke({ ...aws, awsSecretKey: secret }),
  ],
  ["InvokeModel, a profile's ARN", "bedrock", {}, ARN, () => invoke({ ...aws, awsSecretKey: secret })],
  [
    "InvokeModel, with a key",
    "bedrock",
    { apiKey: "bedrock-key" },
    "anthropic.claude-sonnet-4-6",
    () => invoke({ apiKey: "bedrock-key" }),
  ],
  ["Mantle, signed", "bedrock", {}, "anthropic.claude-haiku-4-5", () => mantle({ ...aws, awsSecretAccessKey: secret })],
  [
    "Mantle, with a key",
    "bedrock",
    { apiKey: "bedrock-key" },
    "anthropic.claude-haiku-4-5",
    () => mantle({ apiKey: "bedrock-key" }),
  ],
  [
    "Vertex",
    "vertex",
    {},
    "claude-sonnet-4-5@20250929",
    () =>
      new AnthropicVertex({
        baseURL: `${world.origin}/google/v1`,
        region: "us-east5",
        projectId: "acme",
        googleAuth: new GoogleAuth(googleOptions()) as any,
      }),
  ],
  ["Foundry, with a key", "foundry", {}, "claude-haiku-4-5", () => foundry({ apiKey: "key-of-the-vendor" })],
  [
    "Foundry, with a token",
    "foundry",
    { apiKey: undefined, apiKeyCommand: [process.execPath, "-p", JSON.stringify(ENTRA_TOKEN)] },
    "claude-haiku-4-5",
    () => foundry({ azureADTokenProvider: async () => ENTRA_TOKEN }),
  ],
];

/** All of a request that the cloud acts on. */
function essence(request) {
  const { url, headers, body } = request;
  const counted = body.input?.invokeModel.body;
  const content = counted ? JSON.parse(atob(counted)) : body;
  return {
    // Claude Code adds this query on Mantle and Foundry, and the SDKs do not.
    url: url.replace("?beta=true", ""),
    body: content,
    credential: signedFor(request) ?? headers.authorization?.replace(/ya29\.\S+/, "ya29"),
    ...Object.fromEntries(
      [
        "x-api-key",
        "x-goog-api-key",
        "x-amz-security-token",
        "x-goog-user-project",
        "anthropic-version",
        "content-type",
      ].map((name) => [name, headers[name]]),
    ),
    betas: content.anthropic_beta ?? headers["anthropic-beta"]?.split(","),
  };
}

describe.each(CLOUDS)("%s", (_name, preset, settings, model, sdk) => {
  const call = {
    system: "Be brief, café 路径.",
    messages: [{ role: "user" as const, content: "List them." }],
    tools: [{ name: "ls", input_schema: { type: "object" as const, properties: {} } }],
    thinking: { type: "enabled" as const, budget_tokens: 2000 },
    betas: ["interleaved-thinking-2025-05-14", "context-management-2025-06-27"],
  };

  test("gets the request that its own SDK sends, for a reply and for a count", async () => {
    await world.gateway.reconfigure({ providers: { cloud: world.provider(preset, settings) } });
    const gateway = new Anthropic({ baseURL: world.gateway.url, apiKey: "none", maxRetries: 0 });
    const results: any[] = [];
    for (const [client, name] of [
      [sdk(), model],
      [gateway, `cloud/${model}`],
    ]) {
      world.sims.anthropic.reply({
        reasoning: "Hm.",
        text: "Looking, 路径.",
        calls: [{ name: "ls", args: {}, id: "toolu_1" }],
      });
      const reply = await client.beta.messages.stream({ ...call, model: name, max_tokens: 4000 }).finalMessage();
      const count = await client.beta.messages.countTokens({ ...call, model: name });
      const content = reply.content.map((block) => block.thinking ?? block.text ?? block.name);
      results.push({ content, count: count.input_tokens, requests: world.requests.splice(0).map(essence) });
    }
    const [own, ours] = results;
    expect(own.content).toEqual(["Hm.", "Looking, 路径.", "ls"]);
    expect(own.requests.map(({ credential, "x-api-key": key }) => credential ?? key)).not.toContain(undefined);
    expect(ours).toEqual(own);
  });
});

test.each([
  [
    "with the machine's sign-in",
    {},
    () => ({ project: "acme", location: "us-east5", googleAuthOptions: googleOptions() }),
  ],
  ["in express mode", { apiKey: "express-key", project: undefined }, () => ({ apiKey: "express-key" })],
])("Gemini on Vertex %s is addressed as Google's SDK does", async (_name, settings, options) => {
  await world.gateway.reconfigure({ providers: { cloud: world.provider("vertex", settings) } });
  const sdk = new GoogleGenAI({ vertexai: true, ...options(), httpOptions: { baseUrl: `${world.origin}/google` } });
  const call = { model: "gemini-3.5-flash", contents: "Hello." };
  for await (const _ of await sdk.models.generateContentStream(call));
  world.answer({ body: { totalTokens: 7 } });
  await sdk.models.countTokens(call);
  const own = world.requests.splice(0).map(essence);

  const gateway = new Anthropic({ baseURL: world.gateway.url, apiKey: "none", maxRetries: 0 });
  const asked = { model: "cloud/gemini-3.5-flash", messages: [{ role: "user" as const, content: "Hello." }] };
  await gateway.messages.create({ ...asked, max_tokens: 100 });
  world.answer({ body: { totalTokens: 7 } });
  expect(await gateway.messages.countTokens(asked)).toEqual({ input_tokens: 7 });
  own[0].body.generationConfig = { maxOutputTokens: 100 };
  expect(world.requests.map(essence)).toEqual(own);
});
