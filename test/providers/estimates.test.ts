import { expect, test } from "vitest";
import { keyOf } from "../server/rig.ts";
import { upstreams, useWorld } from "../support/world.ts";

const world = useWorld();
const prompt = "word ".repeat(8_000);

test("a refusal, and a stream that breaks before the model writes, cost nothing", async () => {
  const agent = world.agent("chat", "responses");
  world.sims.responses.fail({ type: "cut", afterItems: 0 });
  world.sims.responses.fail("bad_request");
  await agent.run(prompt);
  const [{ attempts }] = await world.turns(agent.thread, 1);
  expect(attempts.map(({ failure, usage }) => [failure, usage])).toEqual([
    ["cut", undefined],
    ["invalid_request", undefined],
  ]);
});

test.each(upstreams)("a client that hangs up on %s before the usage comes still reaches its cap", async (upstream) => {
  const { secret } = await keyOf(world.gateway, { dailyCapUsd: 0.001 });
  const agent = world.agent("chat", upstream, { apiKey: secret, effort: null });
  world.sims[upstream].reply({
    items: [{ text: "word ".repeat(800) }, { wait: new Promise(() => {}) }, { text: "End." }],
  });
  let written = "";
  await agent.say(prompt).step({
    onEvent(event, abort) {
      written += event.choices?.[0]?.delta.content ?? "";
      if (written.length >= 3_000) abort();
    },
  });
  const [{ attempts }] = await world.turns(agent.thread, 1);
  const { uncached, cacheWrite, output } = attempts[0].usage;
  expect(attempts[0]).toMatchObject({ failure: "cancelled", cost: expect.any(Number) });
  expect((uncached + cacheWrite) / 10_000).toBeCloseTo(1, 1);
  expect(output).toBeGreaterThanOrEqual(750);
  expect(await agent.resend()).toMatchObject({ ok: false, status: 429 });
});
