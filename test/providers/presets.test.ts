import { expect, onTestFinished, test } from "vitest";
import { searchPresets } from "../../src/config/presets.ts";
import { resolveConfig } from "../../src/config/resolve.ts";
import { hasPrice } from "../../src/providers/catalogue.ts";
import { carrierOf } from "../../src/providers/clouds/carriers.ts";
import { endpointOf } from "../../src/providers/endpoints.ts";
import { vendorOf } from "../../src/providers/vendors.ts";
import { startGateway } from "../support/gateway.ts";

// Nothing here sends a request, so the presets keep their own addresses.

const resolve = (settings, env = {}) => resolveConfig({ providers: { p: settings } }, env).providers.get("p")!;

function reach(settings, client, model = "some-model", env = {}) {
  const endpoint = endpointOf(resolve(settings, env), model, client);
  const name = vendorOf(endpoint).spell?.(model) ?? model;
  return `${endpoint.type} ${carrierOf(endpoint, name).baseUrl ?? endpoint.baseUrl}`;
}

test.each([
  ["openrouter", "chat https://openrouter.ai/api/v1"],
  ["deepseek", "chat https://api.deepseek.com"],
  ["kimi", "chat https://api.moonshot.ai/v1"],
  ["ollama", "chat http://127.0.0.1:11434/v1"],
  ["vllm", "chat http://127.0.0.1:8000/v1"],
  ["llamacpp", "chat http://127.0.0.1:8080/v1"],
])("the released preset %s keeps its protocol and address for every client, and needs no key", (preset, expected) => {
  for (const client of ["responses", "messages", "chat"]) expect(reach({ preset }, client)).toBe(expected);
  expect(resolve({ preset })).toMatchObject({ auth: "none", unusable: undefined });
});

test("a client gets its own protocol, unless the config fixes one for the provider or the model", () => {
  const preset = "zai-coding";
  expect(reach({ preset }, "messages")).toBe("anthropic https://api.z.ai/api/anthropic");
  expect(reach({ preset }, "responses")).toBe("openai https://api.z.ai/api/v1");
  expect(reach({ preset }, undefined)).toBe("chat https://api.z.ai/api/coding/paas/v4");
  expect(reach({ preset: "minimax" }, "responses")).toBe("anthropic https://api.minimax.io/anthropic");
  expect(["responses", "messages"].map((client) => reach({ preset: "xai" }, client).split(" ")[0])).toEqual([
    "chat",
    "openai",
  ]);
  expect(reach({ preset: "xai", type: "openai" }, "responses")).toBe("openai https://api.x.ai/v1");

  expect(reach({ preset, type: "anthropic" }, "chat")).toBe("anthropic https://api.z.ai/api/anthropic");
  expect(reach({ preset, baseUrl: "http://proxy/v1" }, "messages")).toBe("chat http://proxy/v1");
  expect(reach({ preset, baseUrl: "https://api.z.ai/api/anthropic/" }, "chat")).toBe(
    "anthropic https://api.z.ai/api/anthropic",
  );
  expect(reach({ preset, models: { m: { type: "chat" } } }, "messages", "m")).toMatch(/^chat /);
  expect(reach({ preset: "opencode-zen", type: "chat" }, "messages", "claude-opus-5")).toMatch(/^chat /);
  const own = { type: "chat", baseUrls: { chat: "http://own/v1", anthropic: "http://own" } };
  expect([reach(own, "messages"), reach(own, "responses")]).toEqual(["anthropic http://own", "chat http://own/v1"]);
});

test("a cloud's address comes from its region, and Bedrock's endpoint from the model", () => {
  const bedrock = { preset: "bedrock", region: "US-East-1 " };
  const [mantle, runtime] = [
    "https://bedrock-mantle.us-east-1.api.aws",
    "https://bedrock-runtime.us-east-1.amazonaws.com",
  ];
  for (const model of ["anthropic.claude-opus-4-8", "claude-haiku-4-5-20251001", "claude-fable-5-1"]) {
    expect(reach(bedrock, "chat", model)).toBe(`anthropic ${mantle}/anthropic`);
  }
  for (const model of ["anthropic.claude-sonnet-4-6", "us.anthropic.claude-opus-4-8", "arn:aws:bedrock:x"]) {
    expect(reach(bedrock, "chat", model)).toBe(`anthropic ${runtime}`);
  }
  expect(reach({ preset: "bedrock", baseUrl: runtime }, "chat", "anthropic.claude-opus-4-8")).toBe(
    `anthropic ${runtime}`,
  );
  expect(reach({ preset: "bedrock", baseUrl: mantle }, "chat", "anthropic.claude-sonnet-4-6")).toBe(
    `anthropic ${mantle}/anthropic`,
  );
  expect(reach({ preset: "bedrock" }, "chat", "zai.glm-5", { AWS_REGION: "us-east-1" })).toBe(`chat ${mantle}/v1`);

  const hosts = { global: "aiplatform", eu: "aiplatform.eu.rep", "us-east5": "us-east5-aiplatform" };
  for (const [region, host] of Object.entries(hosts)) {
    expect(reach({ preset: "vertex", region }, "chat", "claude-opus-5", { GOOGLE_CLOUD_PROJECT: "acme" })).toBe(
      `anthropic https://${host}.googleapis.com/v1/projects/acme/locations/${region}/publishers/anthropic`,
    );
  }
  for (const path of ["", "/anthropic/", "/anthropic/v1/messages"]) {
    expect(reach({ preset: "foundry", baseUrl: `https://a.example${path}` }, "chat")).toBe(
      "anthropic https://a.example/anthropic",
    );
  }
});

test("a preset reads its own variable, but takes that key to no other address", () => {
  const env = { GROQ_API_KEY: "from-the-shell", AWS_BEARER_TOKEN_BEDROCK: "for-bedrock", HF_TOKEN: "for-downloads" };
  expect(resolve({ preset: "groq" }, env).apiKeys).toEqual(["from-the-shell"]);
  expect(resolve({ preset: "groq" }).unusable).toContain("$GROQ_API_KEY is not set");
  expect(resolve({ preset: "groq", baseUrl: "http://proxy" }, env).auth).toBe("none");
  expect(resolve({ preset: "groq", headers: { Authorization: "Bearer own" } }, env).auth).toBe("none");
  expect(resolve({ preset: "bedrock", region: "r" }, env).apiKeys).toEqual(["for-bedrock"]);
  expect(resolve({ preset: "bedrock", region: "r", profile: "work" }, env).keySource?.kind).toBe("aws");
  expect(resolve({ preset: "azure", baseUrl: "https://a.openai.azure.com" }).auth).toBe("none");
  expect(resolve({ preset: "bedrock" }).unusable).toContain('needs a "region"');
  expect([...resolveConfig({}, env).providers.keys()]).toEqual(["chatgpt", "claude", "openai"]);
});

test.each([
  [{ preset: "bedrock", region: "evil.example/" }, "region: expected a region"],
  [{ preset: "vertex", project: "a/../b" }, "project: expected a project"],
  [{ preset: "vertex", project: "p", type: "chat" }, "expected one of anthropic, gemini"],
  [{ preset: "groq", region: "eu" }, "is only for bedrock and vertex"],
  [{ preset: "foundry" }, 'needs a "baseUrl"'],
  [{ preset: "groq", models: { m: { type: "anthropic" } } }, "no address for this type"],
  [{ preset: "zai-coding", auth: "forward" }, "speaks one protocol"],
  [{ type: "chat", apiKeyCommand: "az account get-access-token" }, "a program and its arguments"],
  [{ type: "chat", apiKeyCommand: [] }, "apiKeyCommand"],
  [{ type: "chat", apiKey: "key", apiKeyCommand: ["print"] }, "not both"],
])("%j is refused", (settings, words) => expect(() => resolve(settings)).toThrow(words));

test("a coding plan's turns have no price, and the same model by the token has one", async () => {
  expect(await hasPrice(resolve({ preset: "zai-coding" }), "glm-5.3")).toBe(false);
  expect(await hasPrice(resolve({ preset: "zai" }), "glm-5.3")).toBe(true);
  expect(await hasPrice(resolve({ preset: "bedrock" }), "us.anthropic.claude-opus-4-8")).toBe(true);
  expect(await hasPrice(resolve({ preset: "vertex" }), "claude-haiku-4-5@20251001")).toBe(true);
  expect(await hasPrice(resolve({ preset: "vertex" }), "gemini-3.5-flash")).toBe(true);
});

test("presets are listed with coding plans first, and found by any words of their names", async () => {
  expect(searchPresets("Z.AI  plan")).toEqual(["zai-coding"]);
  expect(searchPresets("aws")).toEqual(["bedrock"]);
  const gateway = await startGateway({ providers: {} }, { env: { MINIMAX_API_KEY: "a-secret" } });
  onTestFinished(gateway.close);
  const list = async (query) => (await (await gateway.api(`/api/presets${query}`)).json()).presets;
  expect((await list(""))[0].kind).toBe("plan");
  const found = await list("?q=minimax+china");
  expect(found).toMatchObject([{ name: "minimax-cn", types: ["anthropic", "chat"], key: "required", keyIsSet: true }]);
  expect(JSON.stringify(found)).not.toContain("a-secret");
});
