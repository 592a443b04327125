import { expect, test } from "vitest";
import { lastHistory, lastRequest, MODELS, useWorld } from "../support/world.ts";

const world = useWorld();

/** A thread whose early history is only in OpenAI's blobs. */
async function compacted(options = {}, rounds = ["The port is 8421."]) {
  const agent = world.agent("responses", "responses", options);
  for (const fact of rounds) {
    world.sims.responses.reply(fact);
    await agent.run("Go on.");
    expect((await agent.compact()).error).toBeUndefined();
  }
  return { agent, blob: agent.history.at(-1).encrypted_content };
}

test.each(["messages", "gemini", "chat"] as const)(
  "%s writes the summary for a trigger, and later gets it as text",
  async (upstream) => {
    const sim = world.sims[upstream];
    const agent = world.agent("responses", upstream);
    sim.reply({ calls: [{ name: "ls" }] }, "Listed.", "A summary of it all.");
    await agent.run("Go.");
    expect((await agent.compact()).items.map(({ type }) => type)).toEqual(["compaction"]);
    expect(lastHistory(sim).join()).toMatch(/Go\..*result of ls.*Listed/s);

    await world.gateway.restart();
    for (const to of [upstream, "responses"] as const) {
      expect((await agent.say("More.").step({ model: MODELS[to] })).error).toBeUndefined();
      expect(lastHistory(world.sims[to]).join()).toContain("A summary of it all.");
      expect(lastRequest(world.sims[to]).raw).not.toContain("throughline_");
    }
  },
);

test("at the first switch the new target summarizes what was compacted, once, and the issuer still gets its blob", async () => {
  const { agent, blob } = await compacted({}, ["The port is 8421.", "The host is tern."]);
  const sim = world.sims.messages;
  const from = sim.requests.length;
  sim.reply("Port 8421 on tern.");
  await agent.say("Where?").step({ model: MODELS.messages });
  expect(sim.requests[from]?.raw).toMatch(/The port is 8421.*The host is tern/s);

  await world.gateway.restart();
  await agent.say("Sure?").step({ model: MODELS.messages });
  expect(
    sim.requests.slice(from + 1).map(({ raw }) => [raw.includes("Port 8421 on tern."), raw.includes(blob)]),
  ).toEqual([
    [true, false],
    [true, false],
  ]);
  await agent.say("Back.").step();
  expect(lastRequest(world.sims.responses).raw).toContain(blob);
});

test("a summary that fails is asked for again, and nothing is lost", async () => {
  const { agent } = await compacted();
  world.sims.gemini.fail("server_error", 2);
  expect((await agent.say("Where?").step({ model: MODELS.gemini })).ok).toBe(false);
  world.sims.gemini.reply("Port 8421.");
  await agent.step({ model: MODELS.gemini });
  expect(lastHistory(world.sims.gemini).join()).toContain("Port 8421.");
});

test.each([
  ["the setting is off", { compaction: { keepHistory: false } }, {}],
  ["the thread is no-store", {}, { "x-throughline-no-store": "1" }],
])("if %s, the model is told that history was lost", async (_, config, headers) => {
  await world.gateway.reconfigure({ ...world.config, ...config });
  const { agent } = await compacted({ headers });
  expect((await agent.say("Where?").step({ model: MODELS.chat })).error).toBeUndefined();
  expect(lastHistory(world.sims.chat).join()).toMatch(/compacted by another model.*is lost/);
  await world.gateway.reconfigure(world.config);
});

test.each([
  [404, "Not found."],
  [400, "Invalid value: 'compaction_trigger'."],
])("a compatible server that answers a compaction with %i writes a summary instead", async (status, message) => {
  const sim = world.sims.responses;
  const agent = world.agent("responses", "responses");
  await agent.run("Go.");
  sim.fail({ type: "raw", status, body: { error: { message } } });
  sim.reply("A summary of it all.");
  expect((await agent.compact()).items.map(({ type }) => type)).toEqual(["compaction"]);
  await agent.run("More.");
  expect(lastHistory(sim).join()).toContain("A summary of it all.");
});
