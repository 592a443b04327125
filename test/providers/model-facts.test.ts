import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { resolveConfig } from "../../src/config/resolve.ts";
import { capWarning } from "../../src/routing/unpriced.ts";
import { createUser, listen, write } from "../cli/user.ts";
import { served, useWorld } from "../routing/world.ts";
import { PIXEL } from "../support/pixel.ts";

const world = useWorld();
const listed = async (headers = {}) => (await world.gateway.request("/v1/models", { headers })).json() as Promise<any>;

/** Answers by path. The local servers' answers here have the form that the real ones give. */
async function serverOf(answer: (path: string, body: any) => unknown) {
  const server = createServer(async (request, response) => {
    const body = answer(request.url!.split("?")[0]!, JSON.parse((await text(request)) || "{}"));
    response.writeHead(body ? 200 : 404).end(JSON.stringify(body));
  });
  return `${(await listen(server)).url}/v1`;
}

async function ollama() {
  const loaded: object[] = [];
  const shown = {
    "plain:latest": { capabilities: ["completion", "tools"] },
    "wide:latest": { capabilities: ["completion", "tools", "vision"], parameters: "num_ctx        65536\nstop  x" },
    "vectors:latest": { capabilities: ["embedding"] },
  };
  const baseUrl = await serverOf((path, { model }) => {
    if (path === "/api/generate") loaded.push({ name: model, context_length: 4096 });
    return {
      "/v1/models": { data: Object.keys(shown).map((id) => ({ id })) },
      "/api/show": { ...shown[model], model_info: { "llama.context_length": 131_072 } },
      "/api/version": { version: "0.24.0" },
      "/api/ps": { models: loaded },
      "/api/generate": { done: true },
    }[path];
  });
  return { provider: { preset: "ollama", baseUrl } as const, loaded };
}

test("only models that an agent can use are offered, the newest first", async () => {
  const names = [
    "whisper-1",
    "dall-e-3",
    "gpt-4",
    "gpt-5.5",
    "text-embedding-3-small",
    "gpt-4o-mini-tts",
    "gpt-6.2-sol",
  ];
  const data = [
    ...names.map((id, created) => ({ id, created })),
    { id: "no-tools", created: 0, supported_parameters: ["temperature"] },
    { id: "vectors", created: 0, type: "embedding" },
  ];
  const baseUrl = await serverOf(() => ({ data }));
  await world.configure({
    providers: { p: { type: "openai", baseUrl }, own: { type: "openai", baseUrl, models: ["whisper-1"] } },
  });
  const body = await listed();
  expect(body.data.map(({ id }) => id)).toEqual(["p/gpt-6.2-sol", "p/gpt-5.5", "own/whisper-1"]);
  expect(body.data[0]).toMatchObject({ input_modalities: ["text", "image"], reasoning: true });
  expect(body.models[0].supported_reasoning_levels.map(({ effort }) => effort)).toContain("xhigh");
});

test("Ollama is asked for each model's window, and loads only the one that is about to be used", async () => {
  const { provider, loaded } = await ollama();
  await world.configure({ providers: { local: provider } });
  expect((await listed()).data).toMatchObject([
    { id: "local/plain:latest", input_modalities: ["text"] },
    { id: "local/wide:latest", context_window: 65_536, input_modalities: ["text", "image"] },
  ]);
  expect(loaded).toEqual([]);
  expect(await world.json("/api/models/resolve?model=local/plain:latest")).toMatchObject({ contextWindow: 4096 });
});

test("the doctor warns of a small window, and of a cap over a model with no price", async () => {
  const props = { default_generation_settings: { n_ctx: 4096 } };
  const baseUrl = await serverOf((path) => ({ "/props": props, "/v1/models": { data: [{ id: "m" }] } })[path]);
  const providers = { cpp: { preset: "llamacpp", baseUrl, dailyCapUsd: 5 }, local: (await ollama()).provider };
  const findings = JSON.parse((await createUser({ config: { providers } }).throughline(["doctor", "--json"])).stdout);
  const notes = (name) => findings.filter((one) => one.subject === `provider ${name}` && one.state === "note");
  expect(notes("cpp")).toMatchObject([
    { message: expect.stringMatching(/too small.*m \(4,096 tokens\)/), fix: expect.stringContaining("--ctx-size") },
    { message: expect.stringContaining("No price is known for cpp/m,") },
  ]);
  expect(notes("local")).toMatchObject([{ message: expect.stringMatching(/^Not loaded.*: plain:latest\. /) }]);
});

test("a cap's warning names just the unpriced models that it covers", async () => {
  const config = resolveConfig({
    providers: { openai: { type: "openai" }, box: { type: "chat", baseUrl: "http://127.0.0.1:1" } },
    combos: { smart: { targets: ["openai/gpt-5.5", "openai/unheard-of"] } },
  });
  expect(await capWarning(config, { allowedModels: ["openai/gpt-5.5"] })).toBeUndefined();
  expect(await capWarning(config, { allowedModels: ["smart"] })).toContain("for openai/unheard-of, so");
  expect(await capWarning(config, { provider: "box" })).toContain("for box/*, so");
  expect(await capWarning(config, { allowedModels: null })).toContain("for openai/unheard-of, box/*, so");
});

test("setting a cap over a model with no price warns at once", async () => {
  const user = createUser({ config: { providers: { box: { type: "chat", baseUrl: "http://127.0.0.1:1" } } } });
  for (const command of ["providers set box --daily-cap 5", "keys create --daily-cap-usd 5"]) {
    const { code, stderr } = await user.throughline(command.split(" "));
    expect({ code, stderr }).toMatchObject({ code: 0, stderr: expect.stringContaining("No price is known for box/*") });
  }
  expect((await user.throughline(["doctor"])).stdout).toMatch(/note +keys .*No price is known/);
});

test("opencode sends an image and an effort to a model that has them", async () => {
  const google = await world.simulate("gemini", { models: ["gemini-3.8-flash"] });
  const user = createUser({ config: { providers: { google: served(google, { apiKey: "key-a" }) } } });
  write(join(user.work, "shot.png"), Buffer.from(PIXEL, "base64"));
  const args = ["run", "opencode", "--", "run", "What is this?", "--variant", "low", "-f", "shot.png"];
  const { code, output } = await user.throughline(args);
  expect(code, output).toBe(0);
  const { view, body } = google.requests.findLast((request) => request.view?.tools.length)!;
  expect(view!.history.reduce((sum, { media }) => sum + media, 0)).toBe(1);
  expect((body as any).generationConfig.thinkingConfig.thinkingLevel).toMatch(/low/i);
});
