import { expect, test } from "vitest";
import { patched, SABOTAGES } from "../../torture/sabotage.ts";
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

test.each(SABOTAGES)("the patch that breaks the $name still fits the build", (sabotage) => {
  expect(patched(sabotage)).toContain(sabotage.replace);
});
