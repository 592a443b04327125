import { expect, test } from "vitest";
import { resolveConfig } from "../../src/config/resolve.ts";

const local = { type: "chat", baseUrl: "http://127.0.0.1:1/v1" };
const configOf = (provider: object, more: object = {}) =>
  resolveConfig({ providers: { p: { ...local, ...provider } }, ...more }, {});

test("a word in another case, and a number or a switch in quotes, read as the clean values do at any depth", () => {
  const typed = configOf(
    { type: " Chat", dailyCapUsd: "20.5", models: { m: { contextWindow: "8000", images: "False" } } },
    {
      combos: { c: { strategy: "Round-Robin", return: "true", targets: [{ model: "p/m", weight: "3" }] } },
      limits: { waitMs: "0" },
    },
  );
  const clean = configOf(
    { dailyCapUsd: 20.5, models: { m: { contextWindow: 8000, images: false } } },
    { combos: { c: { strategy: "round-robin", return: true, targets: [{ model: "p/m", weight: 3 }] } } },
  );
  expect(typed).toEqual(clean);
});

test.each(["5,50", "", "twenty", "-1"])("a cap of %j is still refused by its key", (dailyCapUsd) => {
  expect(() => configOf({ dailyCapUsd })).toThrow("providers.p.dailyCapUsd");
});

test("text that looks like a number stays text, and the caller's object stays as it was", () => {
  const provider = Object.freeze({ ...local, type: "CHAT", apiKey: "12345" });
  expect(resolveConfig({ providers: { p: provider } }, {}).providers.get("p")?.apiKeys).toEqual(["12345"]);
});
