import Anthropic from "@anthropic-ai/sdk";
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { createAgent } from "../support/agents.ts";
import { type ProviderType, providerTypes, startProvider } from "./providers.ts";

const hi = [{ role: "user" as const, content: "Hi" }];
const sdk = (baseURL: string) => new Anthropic({ baseURL, apiKey: "client-key", authToken: null, maxRetries: 0 });

async function start(type: ProviderType, options = {}) {
  const provider = await startProvider(type, options);
  onTestFinished(provider.close);
  return provider;
}

describe.each(providerTypes)("Anthropic's SDK on %s", (type) => {
  let p: Awaited<ReturnType<typeof startProvider>>;
  beforeAll(async () => {
    p = await startProvider(type);
  });
  afterEach(() => expect(p.sim.problems).toEqual([]));
  afterAll(() => p.close());

  test.each([true, false])("finishes a tool loop under the name that it asked for (stream: %s)", async (stream) => {
    const { messages } = sdk(p.gateway.url);
    const tools = [{ name: "ls", input_schema: { type: "object" as const } }];
    const ask = (history) => {
      const body = {
        model: "any-name",
        max_tokens: 4000,
        thinking: { type: "adaptive" as const },
        tools,
        messages: history,
      };
      return stream ? messages.stream(body).finalMessage() : messages.create(body);
    };
    p.sim.reply({ text: "Looking.", calls: [{ name: "ls", args: { path: "é" } }, { name: "ls" }] }, "Two files.");
    const first = await ask(hi);
    const calls = first.content.filter((block) => block.type === "tool_use");
    expect(first).toMatchObject({
      model: "any-name",
      stop_reason: "tool_use",
      usage: { output_tokens: p.sim.requests.at(-1)!.usage!.output },
    });
    expect(calls.map(({ input }) => input)).toEqual([{ path: "é" }, {}]);
    const results = calls.map(({ id }) => ({ type: "tool_result", tool_use_id: id, content: "ok" })).reverse();
    const second = await ask([
      ...hi,
      { role: "assistant", content: first.content },
      { role: "user", content: results },
    ]);
    expect(second.content.findLast((block) => block.type === "text")).toMatchObject({ text: "Two files." });
  });

  test("counts tokens, with the provider's counter where there is one", async () => {
    const before = p.sim.requests.length;
    const body = {
      model: p.model,
      system: "abcd".repeat(100),
      messages: [{ role: "user" as const, content: "abcd".repeat(50) }],
    };
    const { input_tokens } = await sdk(p.gateway.url).messages.countTokens(body);
    const counted = p.sim.requests.length > before;
    expect(counted).toBe(type !== "chat" && type !== "chatgpt");
    expect(input_tokens).toBe(counted ? 150 : 154);
  });

  test("lists the models", async () => {
    const page = await sdk(p.gateway.url).models.list({ limit: 1000 });
    expect(page.data).toContainEqual(
      expect.objectContaining({ id: p.model, type: "model", display_name: expect.any(String) }),
    );
    expect(page.hasNextPage()).toBe(false);
  });

  test("reads an overflow as the words that make Claude Code compact", async () => {
    p.sim.fail("overflow");
    const reply = await p.gateway.post("/v1/messages", { model: p.model, max_tokens: 9, stream: true, messages: hi });
    expect([reply.status, (await reply.json()).error.message]).toEqual([
      400,
      expect.stringMatching(/^prompt is too long/),
    ]);
  });

  test("searches the web or is told that it cannot, and the thread goes on", async () => {
    const agent = createAgent("messages", { baseUrl: p.gateway.url, model: p.model, webSearch: true, tools: [] });
    p.sim.reply((view) => (view.search ? { search: "node", text: "Found." } : view.history[0].text));
    const reply = await agent.run("Search.");
    if (type === "chat") expect(reply.text).toMatch(/search is not available/);
    else
      expect(reply.items.map(({ raw }) => raw.type)).toEqual(
        expect.arrayContaining(["server_tool_use", "web_search_tool_result"]),
      );
    expect((await agent.run("Thanks.")).ok).toBe(true);
  });
});

test("another provider's search reaches Anthropic as text", async () => {
  const [google, claude] = [await start("gemini"), await start("anthropic")];
  const providers = {
    google: { type: "gemini", baseUrl: google.sim.baseUrl, apiKey: "key-a" },
    claude: { type: "anthropic", baseUrl: claude.sim.baseUrl, apiKey: "key-a" },
  } as const;
  await google.gateway.reconfigure({ providers });
  const agent = createAgent("messages", {
    baseUrl: google.gateway.url,
    model: "google/gemini-3.5-flash",
    webSearch: true,
  });
  google.sim.reply({ search: "node", text: "Found." });
  await agent.run("Search.");
  agent.model = "claude/claude-opus-5-6";
  expect((await agent.run("Thanks.")).ok).toBe(true);
  expect(claude.sim.requests.at(-1)!.raw).toContain("https://");
  expect(claude.sim.requests.at(-1)!.raw).not.toMatch(/srvtoolu_|"signature"/);
  expect(claude.sim.problems).toEqual([]);
});

test.each([
  ["rate_limit", 429, "rate_limit_error", { "retry-after": expect.stringMatching(/^\d+$/) }],
  ["quota", 429, "rate_limit_error", { "x-should-retry": "false" }],
  ["overloaded", 529, "overloaded_error", {}],
  ["bad_request", 400, "invalid_request_error", {}],
] as const)("Gemini's %s reaches the client as Anthropic's", async (fault, status, type, headers) => {
  const { sim, gateway, model } = await start("gemini", { config: { limits: { attempts: 1 } } });
  sim.fail(fault, 9);
  expect(await createAgent("messages", { baseUrl: gateway.url, model }).run("Hi")).toMatchObject({
    status,
    error: { type },
    headers,
  });
});

test("a silent provider's client gets pings, and then one valid message", async () => {
  const { sim, gateway, model } = await start("anthropic", { config: { timeouts: { holdMs: 10, keepAliveMs: 10 } } });
  let pinged = () => {};
  const heard = new Promise<void>((resolve) => {
    pinged = resolve;
  });
  sim.reply(() => heard.then(() => "At last."));
  const agent = createAgent("messages", {
    baseUrl: gateway.url,
    model,
    onEvent: ({ type }) => type === "ping" && pinged(),
  });
  const reply = await agent.run("Hi");
  expect(reply).toMatchObject({ ok: true, text: "At last.", model, usage: { input: sim.requests[0].usage!.input } });
  expect(reply.events.filter(({ type }) => type === "message_start")).toHaveLength(1);
});

test("a bad request, and one that needs Anthropic's servers, are refused by name", async () => {
  const { sim, gateway, model } = await start("gemini");
  const refusal = async (path, body) => {
    const reply = await gateway.post(path, { model, messages: hi, ...body });
    const { type, error } = await reply.json();
    expect([reply.status, type, error.type]).toEqual([400, "error", "invalid_request_error"]);
    return error.message;
  };
  expect(await refusal("/v1/messages", { messages: [{ role: "robot", content: "" }] })).toContain("messages[0].role");
  expect(await refusal("/v1/messages/count_tokens", { tools: {} })).toContain("'tools'");
  expect(await refusal("/v1/messages", { mcp_servers: [{ type: "url", name: "docs" }] })).toContain("mcp_servers");
  expect(sim.requests).toEqual([]);
});
