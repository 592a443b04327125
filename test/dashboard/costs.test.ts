import { expect, onTestFinished, test } from "vitest";
import { locateHome, writeGatewayRecord } from "../../src/config/home.ts";
import { DAY_MS } from "../../src/store/records/calendar.ts";
import { attempt, turn } from "../observe/sample-turn.ts";
import { runCli, startGateway } from "../support/gateway.ts";
import { button, describeInChromium, openPage, signInLink } from "./browser.ts";

describeInChromium("where the money went", () => {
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

      await button(page, "Yesterday").click();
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
