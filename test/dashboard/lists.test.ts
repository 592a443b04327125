import type { Locator } from "playwright-core";
import { expect, onTestFinished, test } from "vitest";
import { startSimulator } from "../../src/simulator/index.ts";
import { turn } from "../observe/sample-turn.ts";
import { createAgent } from "../support/agents.ts";
import { startGateway } from "../support/gateway.ts";
import { button, describeInChromium, go, openPage, save, see, signInLink } from "./browser.ts";

const PROJECT = "/home/someone/code/some-company/service-";

const counts = (rows: Locator, count: number) => expect.poll(() => rows.count(), { timeout: 30_000 }).toBe(count);

describeInChromium("the dashboard's lists", () => {
  async function world(config: (baseUrl: string) => any = () => ({})) {
    const sim = await startSimulator({ type: "openai" });
    const openai = { type: "openai", baseUrl: sim.baseUrl, apiKeys: ["key-a", "key-b"] };
    const more = config(sim.baseUrl);
    const gateway = await startGateway({ ...more, providers: { openai, ...more.providers } });
    onTestFinished(async () => void (await Promise.all([gateway.close(), sim.close()])));
    return {
      sim,
      gateway,
      json: async (path: string, body?: unknown): Promise<any> => (await gateway.api(`/api/${path}`, { body })).json(),
      open: async (options = {}) => openPage(await signInLink(gateway), options),
      ask: (thread: string, model: string, prompt = "Hello.", headers = {}) =>
        createAgent("responses", { baseUrl: gateway.url, model, thread, headers }).run(prompt),
    };
  }

  test("turns hold still, are searched and paged by their address, and are as they were left after Back", async () => {
    const { gateway, open } = await world();
    const add = (n: number) =>
      gateway.services.observer.finished(turn({ id: `t${n}`, project: PROJECT + n, startedAt: Date.now() - 9e5 + n }));
    for (let n = 1; n <= 50; n++) add(n);
    const page = await open();
    await go(page, "Turns");
    const rows = page.locator("summary");
    await see(page, "service-50");
    expect(await page.getByRole("link", { name: "Next page" }).count()).toBe(0);

    add(51);
    await button(page, "Show 1 new").waitFor();
    expect(await rows.first().innerText()).toContain(`${PROJECT}50`);
    await rows.nth(40).click();
    const link = page.getByRole("link", { name: "Open this turn" });
    await link.focus();
    const place = await link.boundingBox();
    await page.keyboard.press("Enter");
    await page.getByRole("heading", { name: "openai/gpt-5" }).waitFor();
    await page.goBack();
    await link.and(page.locator(":focus")).waitFor();
    expect(await link.boundingBox()).toEqual(place);

    await button(page, "Show 1 new").click();
    await page.getByRole("link", { name: "Next page" }).click();
    await counts(rows, 1);
    await page.getByRole("searchbox").fill("service-4");
    await counts(rows, 11);
    await page.reload();
    await counts(rows, 11);
    await page.getByLabel("Outcome").selectOption("failed");
    await see(page, "Nothing matches");
  });

  test("a turn tells each skipped target and the gateway's own refusal, also in Chinese on a phone", async () => {
    const { gateway, open, ask } = await world((baseUrl) => ({
      providers: { capped: { type: "openai", baseUrl, apiKey: "key-c", dailyCapUsd: 0 } },
      combos: { smart: { targets: ["capped/gpt-5", "openai/gpt-5"] } },
    }));
    await ask("a", "smart", "Hello.", { "x-throughline-project": `${PROJECT}1` });
    await gateway.post("/v1/responses", { model: "capped/gpt-5", input: "Hello." });
    await gateway.post("/v1/responses", { model: "no-such-model", input: "Hello." });

    const page = await open();
    await go(page, "Turns");
    for (const badge of ["unknown model", "daily cap reached", "target skipped"]) await page.getByText(badge).click();
    for (const text of ["no-such-model", "reached its daily cap of $0", "in place of a skipped target"]) {
      await page.locator(".turn-detail").getByText(text).first().waitFor();
    }
    expect(await page.locator("main").innerText()).not.toMatch(/first try|quota used up|invalid request/);

    const phone = await open({ locale: "zh-CN", viewport: { width: 360, height: 740 } });
    await phone.locator("td[data-title='输出']").first().waitFor();
    await go(phone, "轮次");
    await see(phone, "service-1");
    await phone.getByText("跳过了目标").click();
    await see(phone, /密钥 \d · [\d.]+ (毫秒|秒)/);
    expect(await phone.evaluate("document.documentElement.scrollWidth")).toBe(360);
  });

  test("a refusal shows in the provider's words, its repair becomes a lesson, and a model can be probed", async () => {
    const { sim, gateway, open, json } = await world(() => ({ capture: { enabled: true } }));
    const message = "Unsupported parameter: 'top_p' is not supported with this model.";
    sim.reply({ fault: { type: "raw", status: 400, body: { error: { message } } } });
    await gateway.post("/v1/responses", { model: "openai/new-model", input: "Hello.", top_p: 0.5 });

    const page = await open();
    await go(page, "Turns");
    await page.getByText("repaired").click();
    await see(page, message);
    await see(page, "leave out top_p");

    await go(page, "Providers");
    await page.getByRole("row", { name: "leave out top_p" }).getByRole("button", { name: "Forget" }).click();
    await save(page, "Forget");
    expect((await json("lessons")).lessons).toEqual([]);

    const sent = sim.requests.length;
    await page.getByLabel("Model to probe").fill("openai/gpt-5");
    await page.keyboard.press("Enter");
    await see(page, /Likely cost: \$/);
    expect(sim.requests).toHaveLength(sent);
    await button(page, "Run the probe").click();
    await page.getByRole("row", { name: /^text passed/ }).waitFor();
  });

  test("a thread that waits for a limit says until when, and why", async () => {
    const { sim, gateway, open } = await world(() => ({ limits: { waitMs: 8 * 3_600_000 } }));
    const limit = { fault: { type: "rate_limit", retryAfterSeconds: 3_600 } } as const;
    sim.reply(limit, limit);
    const tools = [{ type: "function", name: "shell", parameters: { type: "object" } }];
    const body = { model: "openai/gpt-5", input: "Work all night.", tools };
    const reply = await gateway.post("/v1/responses", body, { "x-throughline-thread": "night" });
    expect(await reply.text()).toContain("Waiting for");

    const page = await open();
    const waiting = page.getByRole("region", { name: "Waiting threads" });
    await waiting.getByText(/Waiting until \d\d:\d\d, when openai\/gpt-5 reopens/).waitFor();
    await waiting.getByRole("link", { name: "Work all night." }).click();
    await page.getByText("waiting", { exact: true }).waitFor();
  });

  test("ending a provider's cooldown leaves those of its accounts", async () => {
    const { sim, gateway, open, ask, json } = await world();
    await ask("a", "openai/gpt-5");
    sim.exhaust(sim.requests.at(-1)!.account!, 3600);
    await ask("a", "openai/gpt-5");
    const now = Date.now();
    const cooldown = { provider: "openai", account: "", model: "gpt-4", reason: "overloaded", firm: false } as const;
    await gateway.services.store.startCooldown({
      cooldown: { ...cooldown, startedAt: now, checkAt: now + 6e5, until: now + 6e5 },
      now,
    });

    const page = await open();
    await see(page, "overloaded");
    await button(page, "End cooldown").first().click();
    await page.getByText("overloaded").waitFor({ state: "detached" });
    expect((await json("accounts")).accounts.map(({ state }: any) => state).sort()).toEqual(["cooling", "ready"]);
  });

  test("memory is paged, follows its project, leads to an imported thread, and is forgotten without a project", async () => {
    const { gateway, open, ask, json } = await world(() => ({ memory: { enabled: true } }));
    const memories = Array.from({ length: 35 }, (_, n) => ({ role: "user" as const, text: `Walrus number ${n}.` }));
    const imported = { tenant: "default", project: "zoo", thread: "imported", at: Date.now(), memories };
    await gateway.services.store.importMemories(imported);
    await ask("loose", "openai/gpt-5", "A stray walrus.");
    await ask("farm", "openai/gpt-5", "A farmed walrus.", { "x-throughline-project": "farm" });

    const page = await open();
    await go(page, "Memory");
    await page.getByRole("row", { name: "No project" }).getByRole("button", { name: "Forget" }).click();
    await save(page, "Forget");
    expect((await json("memory/stats")).projects.map(({ project }: any) => project).sort()).toEqual(["farm", "zoo"]);

    await page.getByLabel("Project", { exact: true }).selectOption("farm");
    await page.getByLabel("New note").fill("Feed them at noon.");
    await button(page, "Pin").click();
    await page.getByRole("region", { name: "Brief" }).getByText("Feed them at noon.").waitFor();

    await page.getByRole("searchbox").fill("walrus");
    await page.getByRole("region", { name: "Results" }).getByText("A farmed walrus.").first().waitFor();
    await page.getByLabel("Project", { exact: true }).selectOption("zoo");
    await page.getByRole("link", { name: "Next page" }).click();
    await counts(page.getByText("Walrus number"), 5);
    await page.getByRole("link", { name: "imported" }).first().click();
    await counts(page.getByText("Walrus number"), 35);
  });

  test("a thread is found, moved by hand, and says what deleting it will do, and a draft outlasts a reload", async () => {
    const { sim, open, ask } = await world();
    await ask("one", "openai/gpt-5", "Port the parser.");
    await ask("two", "openai/gpt-5", "Write the notes.");
    const page = await open();
    await go(page, "Threads");
    await page.getByRole("searchbox").fill("PARSER");
    await page.getByRole("link", { name: "Write the notes." }).waitFor({ state: "detached" });
    await page.getByRole("link", { name: "Port the parser." }).click();
    await page.getByLabel("Message to the model").fill("Half a thought");
    await page.reload();
    expect(await page.getByLabel("Message to the model").inputValue()).toBe("Half a thought");

    await button(page, "Move").click();
    await page.getByRole("dialog").getByLabel("Model").fill("openai/gpt-5-mini");
    await save(page, "Move");
    await ask("one", "openai/gpt-5", "Go on.");
    expect(JSON.parse(sim.requests.at(-1)!.raw).model).toBe("gpt-5-mini");
    await button(page, "Delete").click();
    await see(page, "the thread comes back");
  });
});
