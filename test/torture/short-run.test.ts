import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { SABOTAGES, withSabotage } from "../../torture/sabotage.ts";
import { torture } from "../../torture/torture.ts";
import { describeStores } from "../support/stores.ts";

describeStores("a short torture run", ({ dialect: store }) => {
  test("finds nothing lost, doubled or misdirected", { timeout: 400_000 }, async () => {
    const { violations, complete, figures, kept } = await torture({
      store,
      seed: 1,
      turns: 120,
      kills: 2,
      agents: 4,
      minutes: 4,
    });
    expect(violations, `The evidence is in ${kept}`).toEqual([]);
    expect(complete).toBe(true);
    for (const figure of ["store outages", "upstream faults", "steering messages", "values sent back"]) {
      expect(figures[figure], figure).toBeGreaterThan(0);
    }
  });
});

test("a violation leaves its evidence unasked, even if the run breaks off", async () => {
  const dist = mkdtempSync(join(tmpdir(), "throughline-no-build-"));
  onTestFinished(() => rmSync(dist, { recursive: true }));
  const run = torture({ store: "sqlite", seed: 1, turns: 1, kills: 1, agents: 1, minutes: 1, dist });
  const { message } = await run.catch((error) => error);
  const [, kept = ""] = /The run broke off.* are in (.+)/.exec(message) ?? [];
  const { violations } = JSON.parse(readFileSync(join(kept, "evidence.json"), "utf8"));
  rmSync(kept, { recursive: true });
  expect(violations[0]).toEqual(["gateways that crashed", expect.stringContaining("Cannot find module")]);
});

// `npm run torture -- --sabotage`, which CI runs, shows that the checker then objects.
test.each(SABOTAGES)("the patch that breaks the $name still fits the command that the run starts", async (sabotage) => {
  await expect(withSabotage(sabotage, async () => "applied")).resolves.toBe("applied");
});

test.each([
  ["is gone", "no such code()"],
  ["is ambiguous", "return "],
])("a sabotage whose code %s stops the run", async (_, find) => {
  await expect(withSabotage({ find, replace: "" }, async () => {})).rejects.toThrow("no longer fits");
});
