import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { type Simulator, startSimulator } from "../../src/simulator/index.ts";
import { type Agent, createAgent } from "../support/agents.ts";
import { startGateway, type TestGateway } from "../support/gateway.ts";
import { lastRequest } from "../support/world.ts";

let sim: Simulator;
let gateway: TestGateway;
let count = 0;

beforeAll(async () => {
  sim = await startSimulator({ type: "openai", rules: { reasoningBoundToAccount: false } });
  gateway = await startGateway({ providers: {} });
});
afterAll(() => Promise.all([gateway.close(), sim.close()]));

const settings = [false, true].flatMap((modelSwitch) =>
  [false, true].map((accountSwitch) => ({ modelSwitch, accountSwitch })),
);
const CHANGES = ["model", "account", "both"] as const;
const needs = (change: string, { modelSwitch, accountSwitch }: (typeof settings)[number]) =>
  change === "model" ? modelSwitch : change === "account" ? accountSwitch : modelSwitch && accountSwitch;

const configure = (keys: string[], nativeReasoningRetention: object, more = {}, native = true) =>
  gateway.reconfigure({
    providers: {
      p: { type: "openai", baseUrl: sim.baseUrl, apiKeys: keys, native },
      q: { type: "openai", baseUrl: sim.baseUrl, apiKeys: keys, native },
    },
    nativeReasoningRetention,
    ...more,
  });

async function begin(model: string, client: "responses" | "messages" = "responses") {
  const agent = createAgent(client, { baseUrl: gateway.url, model, thread: `thread-${++count}` });
  sim.reply({ calls: [{ name: "ls" }] });
  await agent.say("Go.").step();
  return { agent, blob: sim.issued.at(-1)!.value, first: lastRequest(sim) };
}

/** The first request after the change. */
async function nextRequest(agent: Agent, first: ReturnType<typeof lastRequest>) {
  const from = sim.requests.length;
  expect((await agent.step()).error).toBeUndefined();
  return sim.requests
    .slice(from)
    .find(({ account, view }) => account !== first.account || view?.model !== first.view?.model)!;
}

describe.each(settings)("with %o", (retention) => {
  test.each(CHANGES.flatMap((change) => ["direct", "combo", "pool"].map((route) => [change, route])))(
    "another %s, by %s",
    async (change, route) => {
      const keys = [`key-a${++count}`, `key-b${count}`];
      const combos = { pair: { targets: ["p/gpt-5.5", "p/gpt-5.4"] } };
      const pooled = route !== "direct" && change !== "model";
      await configure(pooled ? keys : [keys[0]!], retention, { combos });
      const { agent, blob, first } = await begin(route === "combo" ? "pair" : "p/gpt-5.5");

      if (change !== "model" && pooled) sim.exhaust(first.account!);
      if (change !== "model" && !pooled) await configure([keys[1]!], retention);
      if (change !== "account" && route !== "combo") agent.model = "p/gpt-5.4";
      const script = sim.script;
      if (change !== "account" && route === "combo") {
        const gone = {
          type: "raw",
          status: 404,
          body: { error: { code: "model_not_found", message: "No such model." } },
        } as const;
        sim.script = (view) => (view.model === "gpt-5.5" ? { fault: gone } : "Done.");
      }
      const from = sim.requests.length;
      expect((await agent.step()).error).toBeUndefined();
      sim.script = script;

      const moved = sim.requests
        .slice(from)
        .find(
          ({ account, body }: any) =>
            (account !== first.account) === (change !== "model") &&
            (body.model !== "gpt-5.5") === (change !== "account"),
        )!;
      expect(moved.raw.includes(blob)).toBe(needs(change!, retention));
      expect(moved.raw).not.toContain('"rs_');
    },
  );
});

describe("no switch helps", () => {
  const both = { modelSwitch: true, accountSwitch: true };

  test.each([
    ["another provider", "responses", true, "q/gpt-5.4"],
    ["a backend that is not native", "responses", false, "p/gpt-5.4"],
    ["a Messages client", "messages", true, "p/gpt-5.4"],
  ] as const)("%s", async (_, client, native, model) => {
    await configure(["key-a"], both, {}, native);
    const { agent, blob, first } = await begin("p/gpt-5.5", client);
    agent.model = model;
    expect((await nextRequest(agent, first)).raw).not.toContain(blob);
  });

  test("a value that was withheld before, also after a restart", async () => {
    await configure(["key-a"], {});
    const { agent, blob } = await begin("p/gpt-5.5");
    await agent.step({ model: "p/gpt-5.4" });
    await configure(["key-a"], both);
    await gateway.restart();
    await agent.say("More.").step({ model: "p/gpt-5.4" });
    expect(lastRequest(sim).raw).not.toContain(blob);
    await agent.say("Back.").step();
    expect(lastRequest(sim).raw).toContain(blob);
  });

  test("a compaction blob", async () => {
    await configure(["key-a"], both);
    const { agent } = await begin("p/gpt-5.5");
    await agent.compact();
    const blob = sim.issued.findLast(({ kind }) => kind === "compaction")!.value;
    expect((await agent.say("More.").step({ model: "p/gpt-5.4" })).error).toBeUndefined();
    expect(lastRequest(sim).raw).not.toContain(blob);
  });
});
