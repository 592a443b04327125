import { expect, test } from "vitest";
import { SABOTAGES, withSabotage } from "../../torture/sabotage.ts";
import { torture } from "../../torture/torture.ts";
import { describeStores } from "../support/stores.ts";

describeStores("a short torture run", ({ dialect: store }) => {
  test("finds nothing lost, doubled or misdirected", { timeout: 400_000 }, async () => {
    const { violations, complete, figures } = await torture({
      store,
      seed: 1,
      turns: 120,
      kills: 2,
      agents: 4,
      minutes: 4,
    });
    expect(violations).toEqual([]);
    expect(complete).toBe(true);
    for (const figure of ["store outages", "upstream faults", "steering messages", "values sent back"]) {
      expect(figures[figure], figure).toBeGreaterThan(0);
    }
  });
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
