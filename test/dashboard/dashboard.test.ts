import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { type Simulator, startSimulator } from "../../src/simulator/index.ts";
import { createAgent } from "../support/agents.ts";
import { ADMIN_TOKEN, startGateway, type TestGateway } from "../support/gateway.ts";
import { button, confirm, describeInChromium, go, openPage, save, see, signInLink } from "./browser.ts";

const MARKUP = "<img/src=x/onerror=alert(1)><b>bold</b>";

describeInChromium("the dashboard", () => {
  let sim: Simulator;
  let gateway: TestGateway;
  const json = async (path: string): Promise<any> => (await gateway.api(path)).json();
  const agent = (thread: string, model = "openai/gpt-5", headers = {}) =>
    createAgent("responses", { baseUrl: gateway.url, model, thread, headers });

  const link = (to = gateway) => signInLink(to);

  beforeAll(async () => {
    sim = await startSimulator({ type: "openai" });
    const openai = { type: "openai" as const, baseUrl: sim.baseUrl, apiKeys: ["key-a", "key-b"] };
    gateway = await startGateway({ providers: { openai }, memory: { enabled: true } });
  });
  afterAll(() => Promise.all([gateway.close(), sim.close()]));

  test("a link signs in once, the token does after that, and empty pages say what to do next", async () => {
    const empty = await startGateway({ providers: {} });
    onTestFinished(empty.close);
    const once = await link(empty);
    const page = await openPage(once);
    await see(page, "throughline init");
    expect(page.url()).not.toContain("code");

    await button(page, "Sign out").click();
    await page.goto(once);
    await see(page, "That link has been used");
    await page.getByLabel("Admin token").fill("wrong");
    await page.keyboard.press("Enter");
    await see(page, "not this gateway's admin token");
    await page.getByLabel("Admin token").fill(ADMIN_TOKEN);
    await page.keyboard.press("Enter");

    const advice = { Turns: "throughline run", Memory: "memory on", Threads: "throughline run", Providers: "Add one" };
    for (const [name, next] of Object.entries(advice)) {
      await go(page, name);
      await see(page, next);
    }
  });

  test("the retention switches flip one at a time, by mouse or keyboard, and reset", async () => {
    const page = await openPage(await link());
    const stored = () => json("/api/native-reasoning-retention");
    await page.getByRole("switch", { name: "Keep across models" }).click();
    await see(page, "stripped when the account changes");
    expect(await stored()).toEqual({ modelSwitch: true, accountSwitch: false });

    await page.keyboard.press("Tab");
    await page.keyboard.press("Space");
    await see(page, "or of both at once");
    expect(await stored()).toEqual({ modelSwitch: true, accountSwitch: true });

    await button(page, "Reset").click();
    await see(page, "only to the model and account that issued it");
    expect(await page.getByRole("switch", { checked: false }).count()).toBe(2);
    expect(readFileSync(join(gateway.home, "config.json"), "utf8")).not.toContain("nativeReasoningRetention");
  });

  test("a live thread is steered once, even if the page loses the answer, and is then deleted", async () => {
    let release = () => {};
    const wait = new Promise<void>((resolve) => (release = resolve));
    sim.reply({ items: [{ wait }, { call: { name: "ls" } }] }, "Migrated.");
    const run = agent("live").run("Run the migration.");

    const page = await openPage(await link());
    await go(page, "Threads");
    await page.getByRole("link", { name: "Run the migration." }).click();
    await page.getByRole("img", { name: "running" }).waitFor();
    await page.route("**/inbox*", (route) => route.fetch().then(() => route.abort()), { times: 1 });
    await page.getByLabel("Message to the model").fill("Use the staging database.");
    await button(page, "Send").click();
    await see(page, "The gateway does not answer");
    await button(page, "Send").click();
    await expect.poll(() => page.getByLabel("Message to the model").inputValue(), { timeout: 30_000 }).toBe("");

    release();
    await run;
    await see(page, "Read 1 steering message");
    await see(page, "adopted");
    expect(sim.requests.at(-1)!.raw.match(/Use the staging database/g)).toHaveLength(1);

    await button(page, "Delete").click();
    await confirm(page, "Delete");
    await page.getByRole("heading", { name: "Threads" }).waitFor();
    expect((await gateway.api("/api/threads/live")).status).toBe(404);
    expect(await json("/api/turns?thread=live")).toEqual({ turns: [] });
  });

  test("a turn tells its attempts and why reasoning was stripped, and a cooldown can be ended", async () => {
    const moved = agent("moved");
    await moved.run("First question.");
    const account = sim.requests.at(-1)!.account!;
    sim.exhaust(account, 3600);
    await moved.run("Second question.");
    sim.restore(account);

    const page = await openPage(await link());
    await see(page, "cooling down");
    await button(page, "End cooldown").click();
    await page.getByText("cooling down").waitFor({ state: "detached" });

    await page.goto(`${gateway.url}/#/threads?id=moved`);
    await see(page, "Switched to another account of openai (quota used up)");
    await page.locator("summary").first().press("Enter");
    await see(page, "quota used up · 429");
    await see(page, "stripped: issued to another account");
  });

  test("markup in a model name, a thread id, a project or a memory stays text, also at phone width", async () => {
    await agent(MARKUP, `openai/${MARKUP}`, { "x-throughline-project": MARKUP }).run(`Zebra ${MARKUP}`);
    const page = await openPage(await link(), { viewport: { width: 360, height: 740 } });
    async function expectText(text: string) {
      await page.getByText(text).filter({ visible: true }).first().waitFor();
      expect(await page.locator("main img, main b").count()).toBe(0);
      expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(360);
    }
    await expectText(`openai/${MARKUP}`);
    await go(page, "Turns");
    await page.locator("summary").first().click();
    await expectText(`openai/${MARKUP}`);
    await page.getByRole("link", { name: MARKUP }).click();
    await expectText(`Zebra ${MARKUP}`);

    await go(page, "Memory");
    await page.getByRole("searchbox").fill("zebra");
    await page.keyboard.press("Enter");
    await expectText(`Zebra ${MARKUP}`);
    const { hits } = await json("/api/memory/search?q=zebra");
    await page.getByRole("region", { name: "Results" }).getByRole("button", { name: "Forget" }).first().click();
    await see(page, "in every thread and project");
    await confirm(page, "Forget");
    await page.getByRole("dialog").waitFor({ state: "detached" });
    expect((await json("/api/memory/search?q=zebra")).hits).not.toContainEqual(hits[0]);
  });

  test("a provider and a combo are added and edited, and the key is used but never read back", async () => {
    const page = await openPage(await link());
    const replies: Promise<string>[] = [];
    page.on("response", (response) => replies.push(response.text().catch(() => "")));
    await go(page, "Providers");
    await button(page, "Add provider").click();
    await page.getByLabel("Name").fill("second");
    await page.getByLabel("Base URL").fill(sim.baseUrl);
    await page.getByLabel("Key", { exact: true }).fill("typed-secret");
    await save(page);

    await page.getByRole("listitem").filter({ hasText: "second" }).getByRole("button", { name: "Edit" }).click();
    expect(await page.getByLabel("Key", { exact: true }).inputValue()).toBe("");
    await page.getByLabel("Daily cap").fill("12.5");
    await save(page);

    await button(page, "Add combo").click();
    await page.getByLabel("Name").fill("smart");
    await page.getByLabel("Targets").fill("nobody/gpt-5");
    await confirm(page, "Save");
    await page.getByRole("alert").getByText("nobody").waitFor();
    await page.getByLabel("Targets").fill("second/gpt-5\nopenai/gpt-5");
    await save(page);

    await agent("combo", "smart").run("Hello.");
    expect(sim.requests.at(-1)!.account).toBe("typed-secret");
    expect((await json("/api/providers")).providers).toContainEqual(expect.objectContaining({ dailyCapUsd: 12.5 }));
    expect((await Promise.all(replies)).join() + (await page.content())).not.toContain("typed-secret");
  });

  test("it follows the browser's language and theme, and remembers another choice", async () => {
    const page = await openPage(await link(), { locale: "zh-CN", colorScheme: "dark" });
    const background = () => page.evaluate("getComputedStyle(document.body).backgroundColor");
    await see(page, "推理保留");
    const dark = await background();
    await page.getByLabel("主题").selectOption("light");
    await page.getByLabel("语言").selectOption("en");
    await see(page, "Reasoning retention");
    expect(await background()).not.toBe(dark);
  });
});
