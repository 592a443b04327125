import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { expect, onTestFinished, test } from "vitest";
import { startGateway } from "../support/gateway.ts";
import { button, confirm, describeInChromium, go, openPage, save, see, signInLink } from "./browser.ts";

// Nothing is ever sent to these.
const HERE = "http://127.0.0.1:9/v1";
const THERE = "http://127.0.0.1:19/v1";
const plain = { type: "chat", baseUrl: HERE, apiKey: "secret-1" };

const field = (page: Page, label: string) => page.getByRole("dialog").getByLabel(label, { exact: true });
const act = (page: Page, name: string, verb: string) =>
  page
    .getByRole("listitem")
    .filter({ has: page.getByText(name, { exact: true }) })
    .getByRole("button", { name: verb })
    .click();

/** Saves, and expects the form to stay open with the message at that field, which has the focus. */
async function refused(page: Page, label: string, message: string) {
  await confirm(page, "Save");
  await page
    .locator(".field", { has: page.getByLabel(label, { exact: true }) })
    .getByRole("alert")
    .getByText(message)
    .waitFor();
  await field(page, label).and(page.locator("[aria-invalid=true]:focus")).waitFor();
}

describeInChromium("the dashboard's forms", () => {
  async function open(config: any, name = "Providers") {
    const gateway = await startGateway(config);
    onTestFinished(gateway.close);
    const page = await openPage(await signInLink(gateway));
    await go(page, name);
    const file = join(gateway.home, "config.json");
    return { gateway, page, file, written: () => JSON.parse(readFileSync(file, "utf8")) };
  }

  test("a query, a pool and headers are edited without being read, and must be typed again for a new address", async () => {
    const apiKeys = ["secret-1", "secret-2", "secret-3"];
    const work = {
      type: "chat",
      baseUrl: `${HERE}?api-version=1&key=secret-4`,
      apiKeys,
      headers: { "x-org": "secret-5" },
    };
    const { page, written } = await open({ providers: { work } });
    const replies: Promise<string>[] = [];
    page.on("response", (response) => replies.push(response.text().catch(() => "")));

    await act(page, "work", "Edit");
    expect(await field(page, "Base URL").inputValue()).toBe(`${HERE}?api-version=1&key=***`);
    await field(page, "Base URL").fill(`${HERE}?api-version=2&key=***`);
    await field(page, "Key").fill("Bearer secret-6");
    await field(page, "Keep key 2").uncheck();
    await field(page, "Headers").fill("x-org: ***\nx-team: blue");
    await save(page);
    const edited = {
      type: "chat",
      baseUrl: `${HERE}?api-version=2&key=secret-4`,
      apiKeys: ["secret-1", "secret-3", "secret-6"],
      headers: { "x-org": "secret-5", "x-team": "blue" },
    };
    expect(written().providers.work).toEqual(edited);

    await act(page, "work", "Edit");
    await field(page, "Base URL").fill(`${THERE}?key=***`);
    await refused(page, "Base URL", "a stored value never goes to a new address");
    await field(page, "Base URL").fill(THERE);
    await refused(page, "Key", "Type the key again");
    await field(page, "Key").fill("null");
    await refused(page, "Key", "That is not a key");
    await field(page, "Key").fill("secret-7");
    await refused(page, "Key", "keep none of the stored ones");
    for (const place of [1, 2, 3]) await field(page, `Keep key ${place}`).uncheck();
    await refused(page, "Headers", "Type each value again");
    expect(written().providers.work).toEqual(edited);
    await field(page, "Headers").fill("x-org: other");
    await save(page);
    expect(written().providers.work).toEqual({
      type: "chat",
      baseUrl: THERE,
      apiKey: "secret-7",
      headers: { "x-org": "other" },
    });
    expect((await Promise.all(replies)).join()).not.toContain("secret-");
  });

  test("what is typed is kept through a change of type, and is read as it was meant or refused at its field", async () => {
    const { page, written } = await open({ providers: { a: plain } });
    await button(page, "Add provider").click();
    await field(page, "Key").fill("sk-typed");
    await field(page, "Type").selectOption("chatgpt");
    await page.getByLabel("Find a preset").fill("deep seek");
    await field(page, "Base URL").fill(HERE);
    for (const [name, message] of Object.entries({ "  ": "Fill this in", "..": "starts with a letter", a: "exists" })) {
      await field(page, "Name").fill(name);
      await refused(page, "Name", message);
    }
    await field(page, "Name").fill(" b ");
    await field(page, "Daily cap in US dollars").fill("1,000");
    await refused(page, "Daily cap in US dollars", "such as 5 or 12.50");
    await field(page, "Daily cap in US dollars").fill("$5,50");
    await page.keyboard.press("Escape");
    await see(page, "Nothing is saved yet");
    await save(page);
    expect(written().providers.b).toEqual({ preset: "deepseek", baseUrl: HERE, apiKey: "sk-typed", dailyCapUsd: 5.5 });

    await button(page, "Add combo").click();
    await field(page, "Name").fill("..");
    await field(page, "Targets").fill("a/m1,b/m1 3");
    await refused(page, "Name", "more than dots");
    await field(page, "Name").fill("smart");
    await save(page);
    expect(written().combos.smart.targets).toEqual(["a/m1", { model: "b/m1", weight: 3 }]);

    await page.getByRole("listitem").filter({ hasText: "a/m1" }).waitFor();
    await act(page, "a", "Delete");
    await see(page, "while it is used by the combo smart");
    expect(await page.getByRole("dialog").getByRole("button").allInnerTexts()).toEqual(["Close"]);
  });

  test("a form overwrites nothing that changed while it was open", async () => {
    const config: any = { providers: { a: plain }, combos: { smart: { targets: ["a/m1"], return: true } } };
    const { gateway, page, written } = await open(config);
    await act(page, "a", "Edit");
    await field(page, "Models").fill("m1");
    await gateway.api("/api/providers/a", { method: "PUT", body: { dailyCapUsd: 7 } });
    await confirm(page, "Save");
    await see(page, "changed elsewhere");
    await save(page);
    expect(written().providers.a).toEqual({ ...plain, dailyCapUsd: 7, models: ["m1"] });

    await act(page, "smart", "Edit");
    await field(page, "Targets").fill("a/m2");
    await save(page);
    expect(written().combos.smart).toMatchObject({ targets: ["a/m2"], return: true });

    await go(page, "Routing");
    await act(page, "vision", "Edit");
    await field(page, "Model").fill("nobody/m");
    await refused(page, "Model", "no provider named");
    await field(page, "Model").fill("smart");
    await save(page);
    expect(written().routes).toEqual({ vision: "smart" });
  });

  test("a project's rule is added, is not widened by an empty field, and shows on its threads", async () => {
    const { gateway, page, written } = await open({ providers: { a: plain, b: plain } }, "Routing");
    await button(page, "Add rule").click();
    await field(page, "Folder or project").fill("/srv/acme");
    await refused(page, "Allowed targets", "Fill this in");
    await field(page, "Allowed targets").fill("aa/*");
    await refused(page, "Allowed targets", "no provider named aa");
    await field(page, "Allowed targets").fill("'a/*', b/small");
    await field(page, "side").fill("b/small");
    await save(page);
    expect(written().projects["/srv/acme"]).toMatchObject({ allow: ["a/*", "b/small"], routes: { side: "b/small" } });

    const headers = { "x-throughline-project": "/srv/acme/billing", "x-throughline-thread": "bill" };
    expect((await gateway.post("/v1/responses", { model: "b/large", input: "Hello." }, headers)).status).toBe(403);
    await page.goto(`${gateway.url}/#/threads?id=bill`);
    await page.getByRole("region", { name: "Rules in force" }).getByText("Only a/*, b/small").waitFor();
  });

  test("two switches that are flipped on a slow link are both saved", async () => {
    const { page, written } = await open({ providers: {} }, "Overview");
    let release = () => {};
    const slow = new Promise<void>((resolve) => (release = resolve));
    await page.route("**/native-reasoning-retention", async (route) => {
      if (route.request().method() === "PUT") await slow;
      await route.continue();
    });
    for (const name of ["Keep across models", "Keep across accounts"]) await page.getByRole("switch", { name }).click();
    release();
    await see(page, "or of both at once");
    expect(written().nativeReasoningRetention).toEqual({ modelSwitch: true, accountSwitch: true });
  });

  test("the page says when the config is invalid, when the gateway is away, and why it was signed out", async () => {
    const { gateway, page, file } = await open({ providers: { a: plain } });
    await page.clock.install();
    await page.reload();
    await see(page, HERE);
    const poll = () => page.clock.runFor(3_000);
    writeFileSync(file, "{ oops");
    await gateway.services.config.reload();
    await poll();
    await see(page, "the last good config is still in force");

    await gateway.drain();
    await poll();
    await see(page, "What you see is from");
    await gateway.restart({ providers: { a: { ...plain, baseUrl: THERE } as any } });
    await poll();
    await see(page, THERE);
    await page.getByRole("alert").first().waitFor({ state: "detached" });

    gateway.env.THROUGHLINE_ADMIN_TOKEN = "the-token-of-another-start";
    await gateway.restart();
    await poll();
    await see(page, "You were signed out");
  });
});
