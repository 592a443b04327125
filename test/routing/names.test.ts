import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { describe, expect, onTestFinished, test } from "vitest";
import { served, signedIn, takeAccounts, targetOf, useWorld } from "./world.ts";

const world = useWorld();
const claudeLogin = (token: string) => ({
  headers: { "x-api-key": "", authorization: `Bearer sk-ant-oat01-${token}`, "anthropic-beta": "oauth-2025-04-20" },
  body: { metadata: { user_id: JSON.stringify({ account_uuid: "the-account" }) } },
});

describe("model names", () => {
  test("a bare name goes to the provider that clearly owns it", async () => {
    const [openai, local] = [await world.simulate("openai"), await world.simulate("chat")];
    const one = {
      openai: served(openai, { apiKey: "key-a" }),
      local: served(local, { models: ["qwen3:8b", "gpt-4o"] }),
    };
    await world.configure({ providers: one });
    expect(targetOf(await world.ask("gpt-9-unheard-of"))).toBe("openai/gpt-9-unheard-of");
    expect(targetOf(await world.ask("qwen3:8b"))).toBe("local/qwen3:8b");
    expect(targetOf(await world.ask("gpt-4o"))).toBe("local/gpt-4o");
    expect(targetOf(await world.ask("local/Qwen/Qwen3-8B"))).toBe("local/Qwen/Qwen3-8B");

    await world.configure({ providers: { ...one, work: served(openai, { apiKey: "key-b" }) } });
    expect(await world.ask("gpt-5.5")).toMatchObject({
      status: 400,
      error: { message: expect.stringContaining("openai/gpt-5.5, work/gpt-5.5") },
    });
  });

  test.each([
    ["smrat", 'Did you mean "smart"'],
    ["gogle/gemini-3.5-flash", 'Did you mean "google/gemini-3.5-flash"'],
    ["gemni-3-pro-preview", 'Did you mean "google/gemini-3-pro-preview"'],
    ["__proto__", "the providers are: google, unset"],
    ["google/", "Unknown model"],
    ["x".repeat(100_000), "at most 256"],
    ["unset/gpt-5.5", "$MISSING is not set"],
  ])("an unknown or unusable name gets a 400 that helps (%#)", async (model, message) => {
    const sim = await world.simulate("gemini");
    await world.configure({
      providers: { google: served(sim), unset: served(sim, { type: "openai", apiKey: "$MISSING" }) },
      combos: { smart: { targets: ["google/gemini-3-pro-preview"] } },
    });
    expect(await world.ask(model)).toMatchObject({ status: 400, error: { message: expect.stringContaining(message) } });
    expect(sim.requests).toEqual([]);
  });

  test("the list has combos first, asks providers once, and does without one that never answers", async () => {
    const google = await world.simulate("gemini", { models: ["gemini-3.5-flash"] });
    const plan = await world.simulate("chatgpt", { models: ["gpt-5.5"] });
    const silent = createServer().listen(0, "127.0.0.1");
    await once(silent, "listening");
    onTestFinished(() => void silent.close().closeAllConnections());
    const mute = { type: "chat", baseUrl: `http://127.0.0.1:${(silent.address() as AddressInfo).port}` } as const;
    await world.configure({
      providers: {
        google: served(google, { apiKey: "key-a" }),
        plan: served(plan),
        mute,
        local: { ...mute, models: { small: { contextWindow: 8000 } } },
      },
      combos: { smart: { targets: ["google/gemini-3.5-flash", "local/small"] } },
    });
    const list = async (apiKey: string): Promise<any> =>
      (await world.gateway.request("/v1/models", { headers: { authorization: `Bearer ${apiKey}` } })).json();

    const plain = await list("sk-of-unknown-vendor");
    expect(plain.data.map(({ id }: any) => id)).toEqual(["smart", "google/gemini-3.5-flash", "local/small"]);
    expect(plain.data[0].context_window).toBe(8000);
    expect(plan.requests).toEqual([]);

    const withLogin = await list(plan.login("ann").access_token);
    expect(withLogin.models.find(({ slug }: any) => slug === "gpt-5.5").base_instructions).toBe(
      "You are a coding agent.",
    );
    expect(google.requests).toHaveLength(1);
  });
});

describe("a client's own login", () => {
  async function planAndKey(more: object = {}) {
    const [plan, api] = [await world.simulate("chatgpt"), await world.simulate("openai")];
    const providers = {
      api: served(api, { apiKey: "key-a" }),
      plan: served(plan),
      second: served(api, { auth: "forward" }),
    };
    await world.configure({ providers, ...more });
    return { plan, api, login: signedIn(plan, "ann") };
  }

  test("is never billed to a key unless it names that provider", async () => {
    const { plan, api, login } = await planAndKey({ routes: { default: "api/gpt-5.4", subagent: "api/gpt-5.4" } });
    const asSubAgent = { ...login, headers: { ...login.headers, "thread-id": "child", "x-openai-subagent": "x" } };
    expect(targetOf(await world.ask("gpt-5.5", login))).toBe("plan/gpt-5.5");
    expect(targetOf(await world.ask("gpt-5.5", asSubAgent))).toBe("plan/gpt-5.5");
    expect(targetOf(await world.ask("mystery", login))).toContain("came with a login");
    plan.exhaust("ann");
    expect((await world.ask("gpt-5.5", login)).status).toBe(429);
    expect(api.requests).toEqual([]);

    expect(targetOf(await world.ask("api/gpt-5.5", login))).toBe("api/gpt-5.5");
    expect(api.requests[0]!.headers).toMatchObject({ authorization: "Bearer key-a" });
    expect(api.requests[0]!.headers["chatgpt-account-id"]).toBeUndefined();
    expect(targetOf(await world.ask("gpt-5.5", { apiKey: "throughline-no-login" }))).toBe("api/gpt-5.5");
  });

  test("never goes to a second provider on failover, on this turn or the next", async () => {
    const targets = ["plan/gpt-5.5", "second/gpt-5.5", "api/gpt-5.5"];
    const { plan, api, login } = await planAndKey({ combos: { all: { targets } } });
    plan.exhaust("ann");
    expect(targetOf(await world.ask("all", login))).toBe("api/gpt-5.5");
    expect(targetOf(await world.ask("all", login))).toBe("api/gpt-5.5");
    expect([takeAccounts(plan), takeAccounts(api)]).toEqual([["ann"], ["key-a", "key-a"]]);
  });

  test("gets its own 401, so that the client refreshes it and no key pays meanwhile", async () => {
    const { plan, api } = await planAndKey({ combos: { all: { targets: ["plan/gpt-5.5", "api/gpt-5.5"] } } });
    expect((await world.ask("all", { apiKey: plan.login("ann", -10).access_token })).status).toBe(401);
    expect(targetOf(await world.ask("all", signedIn(plan, "ann")))).toBe("plan/gpt-5.5");
    expect(api.requests).toEqual([]);
  });

  test("is not forwarded across protocols, nor to a provider that has no key", async () => {
    const [plan, local] = [await world.simulate("chatgpt"), await world.simulate("anthropic")];
    await world.configure({ providers: { plan: served(plan), local: served(local) } });
    expect(targetOf(await world.ask("plan/gpt-5.5", claudeLogin("one"), "messages"))).toContain("accounts add");
    expect((await world.ask("plan/gpt-5.5", { apiKey: "throughline-no-login" })).status).toBe(401);
    expect(plan.requests).toEqual([]);

    expect((await world.ask("local/claude-opus-5-5", claudeLogin("one"), "messages")).ok).toBe(true);
    expect(JSON.stringify(local.requests[0]!.headers)).not.toMatch(/oat01|oauth/);
  });

  test("stays one account when ChatGPT's token is refreshed", async () => {
    const { plan, login } = await planAndKey();
    const agent = world.agent("gpt-5.5", login);
    await agent.run("One.");
    await Object.assign(agent, signedIn(plan, "ann")).run("Two.");
    expect(String(plan.requests[1]!.raw)).toContain(plan.issued.find(({ kind }) => kind === "reasoning")!.value);
  });

  test("stays one account when Claude's token is refreshed", async () => {
    const sim = await world.simulate("anthropic", { betas: ["oauth-2025-04-20"] });
    await world.configure({ providers: { claude: served(sim, { auth: "forward" }) } });
    const agent = world.agent("claude-opus-5-5", claudeLogin("one"), "messages");
    await agent.run("One.");
    await Object.assign(agent, claudeLogin("two")).run("Two.");
    expect(sim.requests[1]!.headers).toMatchObject({ "anthropic-beta": expect.stringContaining("oauth-2025-04-20") });
    expect(String(sim.requests[1]!.raw)).toContain(sim.issued[0]!.value);
    // To the simulator each token is an account, so it takes the thinking for another's.
    sim.problems.length = 0;
  });
});
