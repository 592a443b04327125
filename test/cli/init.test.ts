import { join } from "node:path";
import { expect, test } from "vitest";
import { loadConfig } from "../../src/config/source.ts";
import { createUser, read, write } from "./user.ts";

test("init writes the answers as a config that loads, and names a key from the environment without copying it", async () => {
  const user = createUser();
  const env = { GEMINI_API_KEY: "from-the-shell" };
  const answers = ["1, gogle", "1, Google deepseek ollama", "typed-key", "localhost:1", "http://127.0.0.1:1/v1", "y"];
  const { code, output } = await user.throughline(["init"], { env, input: `${answers.join("\r\n")}\r\n` });

  expect(code, output).toBe(0);
  expect(output).toContain('"gogle" is not in the list');
  expect(output).toContain("That is not an address");
  expect(output).not.toContain("typed-key");
  const written = JSON.parse(read(user.home.configFile)!);
  expect(written.providers).toEqual({
    chatgpt: { type: "chatgpt" },
    google: { type: "gemini", apiKey: "$GEMINI_API_KEY" },
    deepseek: { preset: "deepseek", apiKey: "typed-key" },
    ollama: { preset: "ollama", baseUrl: "http://127.0.0.1:1/v1" },
  });
  expect(loadConfig(user.home, env).memory.enabled).toBe(true);
  expect(JSON.parse(read(join(user.home.dir, written.$schema))!).properties).toHaveProperty("providers");
});

test("init finds a preset by a search, shows a plan's terms, and asks a cloud only for what it needs", async () => {
  const user = createUser();
  const env = { ZHIPU_API_KEY: "shared", HF_TOKEN: "for-downloads" };
  const answers = ["GLM plan", "zai-coding bedrock vertex", "", "eu west", "eu-west-1", "", "acme", "", "n"];
  const { code, output } = await user.throughline(["init"], { env, input: `${answers.join("\n")}\n` });

  expect(code, output).toBe(0);
  expect(output).toContain("[chatgpt claude]");
  expect(output).toMatch(/\d+ +zhipu-coding +Zhipu GLM coding plan/);
  expect(output).not.toMatch(/\d+ +zai +Z/);
  expect(output).toContain("for coding tools only");
  expect(JSON.parse(read(user.home.configFile)!).providers).toEqual({
    "zai-coding": { preset: "zai-coding", apiKey: "$ZHIPU_API_KEY" },
    bedrock: { preset: "bedrock", region: "eu-west-1" },
    vertex: { preset: "vertex", project: "acme", region: "global" },
  });
});

test("init adds to a config and keeps its comments", async () => {
  const user = createUser();
  write(
    user.home.configFile,
    '{\n  // mine\n  "providers": { "ollama": { "preset": "ollama" } },\n  "memory": {}\n}\n',
  );
  await user.throughline(["init"], { input: "claude\n" });

  expect(read(user.home.configFile)).toContain("// mine");
  expect([...loadConfig(user.home, {}).providers.keys()]).toEqual(["ollama", "claude"]);
});

test("init --yes takes what the environment offers", async () => {
  const user = createUser();
  const env = { DEEPSEEK_API_KEY: "key" };
  await user.throughline(["init", "--yes"], { env });

  const { providers, detected } = loadConfig(user.home, env);
  expect(detected).toBe(false);
  expect(providers.get("deepseek")?.apiKeys).toEqual(["key"]);
});

test("init writes nothing if the answers run out, or over a config that does not parse", async () => {
  const user = createUser();
  expect(await user.throughline(["init"], { input: "deepseek\n" })).toMatchObject({ code: 1 });
  expect(read(user.home.configFile)).toBeUndefined();

  write(user.home.configFile, '{\n"providers": oops }');
  const { code, stderr } = await user.throughline(["init", "--yes"]);
  expect(code).toBe(1);
  expect(stderr).toContain("line 2");
  expect(read(user.home.configFile)).toBe('{\n"providers": oops }');
});

test("init offers a cheap model and the lent jobs, and sets only those that are named", async () => {
  const user = createUser();
  const answers = ["anthropic", "n", "antropic/x", "anthropic/claude-haiku-5-5", "", "anthropic/claude-opus-5-6"];
  const { output } = await user.throughline(["init"], { env: { ANTHROPIC_API_KEY: "key" }, input: answers.join("\n") });

  expect(output).toMatch(/such as anthropic\/claude-haiku.*no provider named "antropic"/s);
  expect(JSON.parse(read(user.home.configFile)!).routes).toEqual({
    side: "anthropic/claude-haiku-5-5",
    vision: "anthropic/claude-opus-5-6",
  });
});
