import { expect, onTestFinished, test } from "vitest";
import { locateHome, writeGatewayRecord } from "../../src/config/home.ts";
import { startSimulator } from "../../src/simulator/index.ts";
import { DAY_MS } from "../../src/store/records/calendar.ts";
import { attempt, turn } from "../observe/sample-turn.ts";
import { runCli, startGateway } from "../support/gateway.ts";
import { button, describeInChromium, openPage, see, signInLink } from "./browser.ts";

describeInChromium("where the money went", () => {
  test("four clicks lead from an expensive yesterday to the thread, the turn and the bytes that changed", async () => {
    const sim = await startSimulator({ type: "anthropic" });
    const today = Date.parse("2026-03-11T12:00Z");
    let now = today - DAY_MS;
    const providers = { claude: { type: "anthropic" as const, baseUrl: sim.baseUrl, apiKey: "key" } };
    const gateway = await startGateway({ providers, capture: { enabled: true } }, { now: () => now++ });
    onTestFinished(async () => void (await Promise.all([gateway.close(), sim.close()])));

    /** One turn for each of the `builds`, which a client writes into the middle of its instructions. */
    async function converse(thread: string, prompt: string, size: number, builds: string[]) {
      const messages: object[] = [];
      for (const build of builds) {
        messages.push({ role: "user", content: messages.length === 0 ? prompt : "Go on." });
        const system = `You are an agent. The build is ${build}. ${"Follow the rules. ".repeat(size)}`;
        const body = {
          model: "claude/claude-sonnet-4-5",
          messages: [{ role: "system", content: system }, ...messages],
        };
        const reply: any = await (
          await gateway.post("/v1/chat/completions", body, { "x-throughline-thread": thread })
        ).json();
        messages.push(reply.choices[0].message);
      }
    }
    await converse("cheap", "Fix a typo.", 1_000, ["green", "green"]);
    await converse("dear", "Port the parser.", 5_000, ["green", "green", "amber", "amber"]);
    now = today;
    await converse("dearer", "Rewrite everything.", 30_000, ["green"]);

    const page = await openPage(await signInLink(gateway), { timezoneId: "UTC" });
    await button(page, "Yesterday").click();
    const costliest = page.getByRole("region", { name: "Costliest threads" }).getByRole("link");
    await expect
      .poll(() => costliest.allInnerTexts(), { timeout: 20_000 })
      .toEqual(["Port the parser.", "Fix a typo."]);
    expect(await page.getByRole("region", { name: "Cache misses" }).innerText()).toMatch(
      /instructions changed.*\$0\.07/s,
    );
    await costliest.first().click();
    await page.locator("summary").first().click();
    await see(page, "Cache miss: the instructions changed");
    expect([await page.locator("del").innerText(), await page.locator("ins").innerText()]).toEqual(["green", "amber"]);

    await page.getByRole("link", { name: "Open this turn" }).click();
    await page.getByRole("region", { name: "History" }).getByText("Port the parser.").first().waitFor();
    await button(page, "Reply 1").click();
    await see(page, "message_stop");
  });

  // New York's clocks go forward on 8 March.
  const NOW = Date.parse("2026-03-11T09:40Z");

  test.each(["America/New_York", "Asia/Colombo", "Pacific/Chatham"])(
    "the page and `usage` give the same figures in %s",
    async (zone) => {
      const gateway = await startGateway({ providers: {} }, { now: () => NOW });
      onTestFinished(gateway.close);
      // So that the command finds this gateway, and goes by its clock.
      writeGatewayRecord(locateHome(gateway.home), gateway.url);
      const turns = Array.from({ length: 1_000 }, (_, n) => ({ at: NOW - 60_000 - n * 13 * 60_000, cents: 100 + n }));
      for (const { at, cents } of turns) {
        gateway.services.observer.finished(turn({ startedAt: at, attempts: [attempt({ cost: cents / 100 })] }));
      }
      const page = await openPage(await signInLink(gateway), { timezoneId: zone });
      const table = page.getByRole("region", { name: "Usage" });

      /** Each row as its figures, without its name. Resolves to the costs. */
      async function compare(...flags: string[]) {
        const { stdout } = await runCli(["usage", ...flags], { ...gateway.env, TZ: zone });
        const lines = stdout.split("\n\n")[0]!.split("\n").slice(1);
        const printed = lines.map((line) => line.split(/ {2,}/).slice(1));
        const shown = async () =>
          (await table.locator("tbody tr, tfoot tr").allInnerTexts()).map((row) => row.split("\t").slice(1));
        await expect.poll(shown, { timeout: 20_000 }).toEqual(printed);
        expect(stdout).toContain(zone);
        return printed.map((figures) => Math.round(100 * Number(figures.at(-1)!.replace(/[$,]/g, ""))));
      }
      /** By the platform's own calendar, so that the two cannot merely agree on a mistake. */
      const dateAt = (at: number) => new Date(at).toLocaleDateString("sv", { timeZone: zone });
      const centsOn = (daysAgo: number) => {
        const date = new Date(Date.parse(dateAt(NOW)) - daysAgo * DAY_MS).toISOString().slice(0, 10);
        return turns.reduce((sum, { at, cents }) => sum + (dateAt(at + 1_000) === date ? cents : 0), 0);
      };

      await button(page, "7 days").click();
      await table.getByRole("button", { name: "Day" }).click();
      const week = await compare("--since", "7d", "--by", "day");
      expect(week.slice(1, -1)).toEqual([6, 5, 4, 3, 2, 1, 0].map(centsOn));

      // By keyboard, a chart gives each day's figure, and opens that day.
      await page.getByRole("button", { name: "Cost: the arrow keys" }).focus();
      for (const key of ["End", "ArrowLeft"]) await page.keyboard.press(key);
      await page
        .locator("figcaption")
        .getByText((centsOn(1) / 100).toFixed(2))
        .waitFor();
      await page.keyboard.press("Enter");
      await table.getByRole("button", { name: "Hour" }).click();
      const yesterday = await compare("--since", "yesterday", "--until", "yesterday", "--by", "hour");
      expect([yesterday.length - 1, yesterday.at(-1)]).toEqual([24, centsOn(1)]);

      await page.getByLabel("First day").fill("2026-03-07");
      await page.getByLabel("Last day").fill("2026-03-09");
      await table.getByRole("button", { name: "Purpose" }).click();
      await compare("--since", "2026-03-07", "--until", "2026-03-09", "--by", "purpose");
    },
  );
});
