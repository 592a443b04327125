import { createServer } from "node:http";
import { join } from "node:path";
import { parse, stringify } from "smol-toml";
import { expect, onTestFinished, test } from "vitest";
import { readGatewayRecord } from "../../src/config/home.ts";
import { startSimulator } from "../../src/simulator/index.ts";
import { agentScript, runCommand, traces } from "../support/agent-scripts.ts";
import { createAgent } from "../support/agents.ts";
import { CODEX_CONFIG, createUser, listen, read, write } from "./user.ts";

const MODEL = "google/gemini-3-pro-preview";
const EXEC = ["exec", "--skip-git-repo-check"];

/** A user of Gemini by a key, whose gateway would also forward each agent's own login. */
async function geminiUser() {
  const types = ["gemini", "openai", "anthropic"] as const;
  const [google, openai, claude] = await Promise.all(types.map((type) => startSimulator({ type })));
  onTestFinished(async () => void (await Promise.all([google.close(), openai.close(), claude.close()])));
  const models = { "gemini-3-pro-preview": { contextWindow: 123_000 } };
  const providers = {
    google: { type: "gemini", baseUrl: google.baseUrl, apiKey: "gemini-key", models },
    openai: { type: "openai", baseUrl: openai.baseUrl, auth: "forward" },
    claude: { type: "anthropic", baseUrl: claude.baseUrl, auth: "forward" },
  };
  const user = createUser({ config: { providers } });
  const status = async () => JSON.parse((await user.throughline(["status", "--json"])).stdout);
  return { user, google, openai, claude, status };
}

test("run codex needs no login for another vendor's model, and keeps Codex's prompt, files and proxy out of it", async () => {
  const { user, google, status } = await geminiUser();
  const proxied: string[] = [];
  const proxy = await listen(createServer((request, response) => response.end(String(proxied.push(request.url!)))));
  const env = { HTTP_PROXY: proxy.url, HTTPS_PROXY: proxy.url };
  google.script = agentScript(runCommand());

  const { code, output } = await user.throughline(["run", "codex", "-m", MODEL, "--", ...EXEC, "Go."], { env });
  expect(code, output).toBe(0);
  expect(output).toContain(`${traces.finished}\n${traces.commandOutput}`);
  expect(output).not.toContain("metadata");
  expect(String(google.requests.at(-1)!.raw)).toContain("You are Codex");
  expect(google.problems).toEqual([]);
  expect(proxied).toEqual([]);
  expect(parse(read(user.codexFile)!)).toMatchObject(parse(CODEX_CONFIG));
  expect(read(user.codexFile)).not.toContain("127.0.0.1");
  expect((await status()).threads).toMatchObject([{ model: MODEL, target: MODEL, project: user.work }]);

  const listed = await user.throughline(["run", "codex", "--", "debug", "models"]);
  expect(JSON.parse(listed.stdout).models).toEqual(
    expect.arrayContaining([
      expect.objectContaining({ slug: "gpt-5.5" }),
      expect.objectContaining({ slug: MODEL, visibility: "list", context_window: 123_000 }),
    ]),
  );
});

test("run claude sets the window and the background models, over the user's own settings", async () => {
  const { user, google, claude, status } = await geminiUser();
  const cloud = { CLAUDE_CODE_USE_BEDROCK: "1", CLAUDE_CODE_SKIP_BEDROCK_AUTH: "1", AWS_EC2_METADATA_DISABLED: "true" };
  const elsewhere = { ANTHROPIC_BASE_URL: "http://127.0.0.1:1", ANTHROPIC_BEDROCK_BASE_URL: "http://127.0.0.1:1" };
  const settings = JSON.stringify({ env: { ...cloud, ...elsewhere } });
  write(user.claudeFile, settings);

  const args = ["-p", "Go.", "--output-format", "json", "--allowedTools", "Bash(echo:*)"];
  google.script = agentScript(runCommand());
  const { code, stdout, output } = await user.throughline(["run", "claude", "-m", MODEL, "--", ...args]);
  expect(code, output).toBe(0);
  const { result, modelUsage } = JSON.parse(stdout);
  expect(result).toContain(traces.commandOutput);
  expect(modelUsage[MODEL].contextWindow).toBe(123_000);

  await user.throughline(["run", "claude", "-m", MODEL, "--", "-p", "Quick.", "--model", "haiku"]);
  expect(google.requests.at(-1)!.view!.userText).toContain("Quick.");
  expect(claude.requests).toEqual([]);
  expect(google.problems).toEqual([]);
  expect(read(user.claudeFile)).toBe(settings);
  expect((await status()).threads[0]).toMatchObject({ target: MODEL, project: user.work });
});

test("run codex keeps a ChatGPT login, beside a client key and over a profile's provider", async () => {
  const backend = await startSimulator({ type: "chatgpt" });
  onTestFinished(() => backend.close());
  const user = createUser({ config: { providers: { chatgpt: { type: "chatgpt", baseUrl: backend.baseUrl } } } });
  const rest = await listen(createServer((_request, response) => response.writeHead(404).end()));
  const auth = { tokens: backend.login("account-a"), last_refresh: new Date().toISOString() };
  write(user.codexFile, `chatgpt_base_url = "${rest.url}"\n${CODEX_CONFIG}`);
  write(join(user.codexFile, "../auth.json"), JSON.stringify(auth));
  const other = { model_provider: "other", model_providers: { other: { name: "Other", base_url: rest.url } } };
  write(join(user.codexFile, "../other.config.toml"), stringify(other));

  const plain = await user.throughline(["run", "codex", "--", ...EXEC, "--profile", "other", "Hello."]);
  expect(plain.stdout, plain.output).toContain("Hello.");
  expect(backend.requests.at(-1)!.account).toBe("account-a");

  const [key] = /tlk_[\w-]+/.exec((await user.throughline(["keys", "create"])).stdout)!;
  const keyed = await user.throughline(["run", "codex", "--", ...EXEC, "Keyed."], { env: { THROUGHLINE_KEY: key } });
  expect(keyed.stdout, keyed.output).toContain("Keyed.");
  expect(backend.requests.at(-1)!.account).toBe("account-a");
  expect(JSON.stringify(backend.requests.at(-1)!.headers)).not.toContain(key);
  expect(backend.problems).toEqual([]);
});

test("run opencode offers the gateway as a provider", async () => {
  const { user, google } = await geminiUser();
  const { code, stdout, output } = await user.throughline(["run", "opencode", "--", "run", "Hello."]);
  expect(code, output).toBe(0);
  expect(stdout).toContain("Hello.");
  expect(google.problems).toEqual([]);
});

test("setup codex keeps the login and the conversations, and is undone after a rewrite with the gateway down", async () => {
  const { user, openai } = await geminiUser();
  write(join(user.codexFile, "../auth.json"), '{ "OPENAI_API_KEY": "sk-own" }');

  expect(await user.throughline(["setup", "codex"])).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("service install"),
  });
  const set = read(user.codexFile)!;
  for (const line of CODEX_CONFIG.split("\n")) expect(set).toContain(line);
  expect(set).not.toMatch(/^model_provider =/m);
  expect((await user.throughline(["setup", "codex"])).stdout).toContain("already set up");
  expect(read(user.codexFile)).toBe(set);

  const plain = await user.start("codex", [...EXEC, "Hello."]);
  expect(plain.code, plain.output).toBe(0);
  expect(openai.requests.at(-1)!.headers.authorization).toBe("Bearer sk-own");

  await user.start("codex", ["mcp", "add", "docs", "--", "docs-server"]);
  write(user.codexFile, stringify(parse(read(user.codexFile)!)));
  await user.throughline(["stop"]);
  expect((await user.throughline(["doctor"])).stdout).toMatch(/FAULT +Codex +It is set up .* not running/);
  expect((await user.throughline(["setup", "codex", "--undo"])).code).toBe(0);
  expect(read(user.codexFile)).not.toMatch(/127\.0\.0\.1|catalog|model_providers/);
  expect(parse(read(user.codexFile)!)).toMatchObject({ mcp_servers: { docs: { command: "docs-server" } } });
});

test("setup codex and its undoing first say which conversations would be hidden or stranded", async () => {
  const { user } = await geminiUser();
  const earlier = { type: "session_meta", payload: { id: "earlier", model_provider: "openai" } };
  write(join(user.codexFile, "../sessions/2026/01/01/rollout-earlier.jsonl"), `${JSON.stringify(earlier)}\n`);

  const warned = await user.throughline(["setup", "codex", "-m", MODEL]);
  expect(warned).toMatchObject({ code: 1, stderr: expect.stringMatching(/1 begun with "openai" will be hidden/) });
  expect(read(user.codexFile)).toBe(CODEX_CONFIG);

  await user.throughline(["setup", "codex", "-m", MODEL, "--yes"]);
  const id = /session id: (\S+)/.exec((await user.start("codex", [...EXEC, "Hello."])).output)![1];
  expect(await user.throughline(["setup", "codex", "--undo"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(id),
  });
  await user.throughline(["setup", "codex", "--undo", "--yes"]);
  expect(read(user.codexFile)).toContain(CODEX_CONFIG);

  const resumed = await user.throughline(["run", "codex", "-m", MODEL, "--", ...EXEC, "resume", id, "Again."]);
  expect(resumed.stdout, resumed.output).toContain("Again.");
});

test("undoing names the threads that hold state of ours, and no others", async () => {
  const { user } = await geminiUser();
  const env = { CODEX_API_KEY: "sk-own" };
  await user.throughline(["setup", "codex"], { env });
  const converse = async (model) => {
    const { output } = await user.start("codex", [...EXEC, "--model", model, "Hello."], { env });
    return /session id: (\S+)/.exec(output)![1];
  };
  const [own, foreign] = [await converse("gpt-5.5"), await converse(MODEL)];
  const { url: baseUrl } = readGatewayRecord(user.home)!;
  await createAgent("messages", { baseUrl, model: MODEL, thread: "another-agent" }).run("Not Codex's.");

  const { code, stderr } = await user.throughline(["setup", "codex", "--undo"]);
  expect(code).toBe(1);
  expect(stderr).toContain(`${foreign}  Hello.`);
  expect(stderr).not.toContain("Not Codex's.");
  expect(stderr).not.toContain(own);
});

test("setup claude keeps the login and the user's own keys, and leaves alone a file that does not parse", async () => {
  const { user, claude } = await geminiUser();
  write(user.claudeFile, '{ "env": oops }');
  expect(await user.throughline(["setup", "claude"])).toMatchObject({ code: 1 });
  expect(read(user.claudeFile)).toBe('{ "env": oops }');

  const own = '{\n  "hooks": { "Stop": [] },\n  "env": {\n    "X": "1"\n  }\n}\n';
  const env = { CLAUDE_CODE_OAUTH_TOKEN: "sk-ant-oat01-own" };
  write(user.claudeFile, own);
  await user.throughline(["setup", "claude"], { env });
  expect((await user.throughline(["setup", "claude"], { env })).stdout).toContain("already set up");
  expect(JSON.parse(read(user.claudeFile)!).modelPicker.options).toMatchObject([{ model: MODEL }]);

  const plain = await user.start("claude", ["-p", "Hello."], { env });
  expect(plain.code, plain.output).toBe(0);
  expect(claude.requests.at(-1)!.headers.authorization).toBe("Bearer sk-ant-oat01-own");

  await user.throughline(["setup", "claude", "--undo"]);
  expect(read(user.claudeFile)).toBe(own);
});
