import { describe, expect, test } from "vitest";
import { lastRequest, lastState, type MODELS, useWorld } from "../support/world.ts";

const world = useWorld();

async function threeSteps(client: "responses" | "messages" | "chat", upstream: keyof typeof MODELS) {
  const sim = world.sims[upstream];
  const agent = world.agent(client, upstream).say("Go.");
  const before = sim.issued.length;
  for (let step = 0; step < 3; step++) {
    sim.reply({ calls: [{ name: "ls", args: { path: `${agent.thread}/${step}` } }] });
    await agent.step();
  }
  const sentFrom = sim.requests.length;
  return {
    sim,
    agent,
    values: sim.issued.slice(before).map(({ value }) => value),
    sent: () => sim.requests.length - sentFrom,
  };
}

describe.each([
  ["responses", "responses"],
  ["messages", "responses"],
  ["chat", "gemini"],
] as const)("%s to %s", (client, upstream) => {
  test.each([undefined, 0])(
    "a refusal costs one resend, and none after a restart (inside a 200: %s)",
    async (afterItems) => {
      const { sim, agent, values, sent } = await threeSteps(client, upstream);
      sim.fail({ type: "opaque_value", afterItems });
      const reply = await agent.step();
      expect([reply.error, reply.terminals, sent()]).toEqual([undefined, 1, 2]);
      const fresh = sim.issued.at(-1)!.value;

      await world.gateway.restart();
      await agent.run("More.");
      expect(sent()).toBe(3);
      expect(values.filter((value) => lastRequest(sim).raw.includes(value))).toEqual([]);
      expect(lastState(sim)).toContain(fresh);
      world.takeProblems();
    },
  );
});

test.each(["messages", "responses"] as const)(
  "Anthropic loses the named block and all later ones, on every model (%s)",
  async (client) => {
    const { sim, agent, values } = await threeSteps(client, "messages");
    sim.fail({ type: "opaque_value", value: values[1] });
    expect((await agent.step()).error).toBeUndefined();
    expect(lastState(sim)).toEqual([values[0]]);
    const fresh = sim.issued.at(-1)!.value;
    await agent.say("More.").step({ model: "claude/claude-sonnet-5-5" });
    expect(lastState(sim)).toEqual([values[0], fresh]);
    expect(world.takeProblems().filter((problem) => !problem.includes("bound to another model"))).toEqual([]);
  },
);

test("a blob of unknown origin is tried once, and a handle that we do not know never goes out", async () => {
  const sim = world.sims.responses;
  const agent = world.agent("responses", "responses").say("Go.");
  agent.history.push(
    { type: "reasoning", id: "rs_old", summary: [], encrypted_content: "from-before-the-gateway" },
    { type: "reasoning", summary: [], encrypted_content: `throughline_tl${"0".repeat(24)}` },
    { type: "message", role: "assistant", content: [{ type: "output_text", text: "Earlier." }] },
  );
  const before = sim.requests.length;
  expect((await agent.run("More.")).error).toBeUndefined();
  await agent.run("Still more.");
  const bodies = sim.requests.slice(before).map(({ raw }) => raw);
  expect(bodies.map((raw) => raw.includes("from-before-the-gateway"))).toEqual([true, false, false]);
  expect(bodies.join()).not.toContain("throughline_tl");
  world.takeProblems();
});

test.each(["reset", "server_error"] as const)(
  "a %s uses up the resend, and the refusal is passed on as it is",
  async (fault) => {
    const { sim, agent, sent } = await threeSteps("responses", "responses");
    sim.fail(fault);
    sim.fail("opaque_value");
    const reply = await agent.step();
    expect([reply.status, reply.error?.code, sent()]).toEqual([400, "invalid_encrypted_content", 2]);
    expect((await agent.step()).error).toBeUndefined();
    world.takeProblems();
  },
);

test("a second refusal is passed on", async () => {
  const { sim, agent, sent } = await threeSteps("responses", "responses");
  const error = { message: "The encrypted content could not be verified.", code: "invalid_encrypted_content" };
  sim.fail({ type: "raw", status: 400, body: { error } }, 3);
  const reply = await agent.step();
  expect([reply.status, reply.body, sent()]).toEqual([400, { error }, 2]);
  world.takeProblems();
});

test("a second refusal inside a stream is passed on inside a stream", async () => {
  const { sim, agent, sent } = await threeSteps("responses", "responses");
  const error = { code: "invalid_encrypted_content", message: "No.", detail: "theirs" };
  sim.fail({ type: "raw", frames: [{ type: "response.failed", response: { error } }] }, 2);
  const reply = await agent.step();
  expect([reply.status, reply.terminals, reply.events.at(-1).response.error, sent()]).toEqual([200, 1, error, 2]);
  world.takeProblems();
});

test("an unrelated 400 strips nothing", async () => {
  const { sim, agent, values, sent } = await threeSteps("responses", "responses");
  sim.fail("bad_request");
  expect([(await agent.step()).status, sent()]).toEqual([400, 1]);
  await agent.step();
  expect(lastState(sim)).toEqual(values);
});
