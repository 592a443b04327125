import { describe, expect, test } from "vitest";
import type { Agent } from "../support/agents.ts";
import { gate } from "../support/gate.ts";
import { lastHistory, MODELS, pairs, useWorld } from "../support/world.ts";
import { post, showThread, states } from "./inbox.ts";

const world = useWorld({ limits: { continuations: 3 } });
const ls = { calls: [{ name: "ls" }] };
const LOOP = ["user: Go.", "call: ls", "result: result of ls"];

const steer = (agent: Agent, id: string, more = {}) => post(world.gateway, agent.thread, { id, text: id, ...more });
const statesOf = (agent: Agent) => states(world.gateway, agent.thread);
/** A reply during which an entry arrives. */
const meanwhile =
  (agent: Agent, id: string, reply: any, more = {}) =>
  () =>
    steer(agent, id, more).then(() => reply);

/** A Responses agent on Claude, one tool call into its run. */
async function midRun() {
  const sim = world.sims.messages;
  const agent = world.agent("responses", "messages");
  sim.reply({ calls: [{ name: "ls", args: { path: agent.thread } }] });
  await agent.say("Go.").step();
  return { sim, agent };
}

describe.each(pairs)("%s to %s", (client, upstream) => {
  test.each([true, false])("entries go in once and stay in place (streamed: %s)", async (stream) => {
    const sim = world.sims[upstream];
    const agent = world.agent(client, upstream, { stream });
    sim.reply({ calls: [{ name: "ls" }, { name: "read" }] }, meanwhile(agent, "C", "One."), "Two.", "Three.", "Four.");
    await agent.say("Go.").step();
    await steer(agent, "Q", { delivery: "queue" });
    await steer(agent, "A");
    await steer(agent, "B");
    const joined = await agent.step();
    expect(joined.error).toBeUndefined();
    expect(joined.terminals).toBe(1);
    expect(joined.text).toMatch(/^One\.\s*Two\.\s*Three\.$/);

    if (stream) await world.gateway.restart();
    await agent.run("Next.");
    expect(lastHistory(sim).join("|").replaceAll(/\n+/g, "|user: ")).toBe(
      "user: Go.|call: ls|call: read|result: result of ls|result: result of read|user: A|user: B|" +
        "assistant: One.|user: C|assistant: Two.|user: Q|assistant: Three.|user: Next.",
    );
    expect(await statesOf(agent)).toEqual({ Q: "adopted", A: "adopted", B: "adopted", C: "adopted" });
  });
});

describe("exactly once", () => {
  test("through a retry, a failed turn, a resent request and a change of provider", async () => {
    const { sim, agent } = await midRun();
    await steer(agent, "A");
    sim.fail("bad_request");
    expect((await agent.step()).status).toBe(400);
    expect(await statesOf(agent)).toEqual({ A: "pending" });

    sim.fail("overloaded");
    sim.reply("Lost.", "Done.");
    await agent.step();
    await agent.resend();
    expect(lastHistory(sim)).toEqual([...LOOP, "user: A"]);

    expect((await steer(agent, "A")).status).toBe(200);
    agent.model = MODELS.gemini;
    await agent.run("Next.");
    expect(lastHistory(world.sims.gemini)).toEqual([...LOOP, "user: A", "assistant: Done.", "user: Next."]);
  });

  test("an entry stays pending if the client hangs up before any item is finished", async () => {
    const { sim, agent } = await midRun();
    await steer(agent, "A");
    sim.reply(({ signal }) => {
      agent.abort();
      return new Promise((resolve) => signal.addEventListener("abort", () => resolve("Too late.")));
    });
    await agent.step();
    expect((await world.turns(agent.thread, 2))[1].outcome).toBe("cancelled");
    expect(await statesOf(agent)).toEqual({ A: "pending" });
  });

  test("an entry is delivered again if the client never got the reply that it was anchored to", async () => {
    const { sim, agent } = await midRun();
    sim.reply(meanwhile(agent, "A", "One."), "Two.", "Again.", "End.");
    await agent.step();
    expect(await statesOf(agent)).toEqual({ A: "adopted" });
    await agent.resend();
    await agent.run("Next.");
    expect(lastHistory(sim)).toEqual([...LOOP, "user: A", "assistant: Again.", "user: Next."]);
  });

  test("two requests at once both get the entry, and it is adopted once", async () => {
    const { sim, agent } = await midRun();
    await steer(agent, "A");
    const both = gate();
    let arrived = 0;
    const reply = (text: string) => async () => {
      if (++arrived === 2) both.open();
      await both.opened;
      return text;
    };
    sim.reply(reply("One."), reply("Two."));
    const replies = await Promise.all([agent.step(), agent.fork().step()]);
    expect(replies.map(({ ok }) => ok)).toEqual([true, true]);
    await agent.run("Next.");
    expect(lastHistory(sim).filter((line) => line === "user: A")).toHaveLength(1);
  });

  test("an entry that is cancelled while the model reads it fails that turn, and never enters the history", async () => {
    const { sim, agent } = await midRun();
    await steer(agent, "A");
    sim.reply(async () => {
      await world.gateway.api(`/api/threads/${agent.thread}/inbox/A`, { method: "DELETE" });
      return ls;
    });
    const failed = await agent.step();
    expect([failed.ok, failed.items]).toEqual([false, []]);
    await agent.step();
    expect(lastHistory(sim)).toEqual(LOOP);
    expect(await statesOf(agent)).toEqual({ A: "cancelled" });
  });

  test("after a rewind or a compaction it is left out, but the compaction sees it", async () => {
    const sim = world.sims.chat;
    const agent = world.agent("responses", "chat");
    await agent.run("First.");
    await steer(agent, "staging");
    sim.reply("Noted.", "The summary.");
    await agent.run("Second.");
    await steer(agent, "later", { delivery: "queue" });
    await agent.compact();
    expect(lastHistory(sim).join()).toContain("staging");
    expect((await statesOf(agent)).later).toBe("pending");

    await world.gateway.api(`/api/threads/${agent.thread}/inbox/later`, { method: "DELETE" });
    await agent.run("Third.");
    expect(lastHistory(sim).join()).toContain("The summary.");
    expect(lastHistory(sim).join()).not.toContain("staging");
    agent.history = [];
    await agent.run("Afresh.");
    expect(lastHistory(sim)).toEqual(["user: Afresh."]);
  });
});

describe("who gets an entry", () => {
  test("one that missed its run goes in ahead of the next prompt", async () => {
    const { sim, agent } = await midRun();
    const { runId } = await showThread(world.gateway, agent.thread);
    sim.reply("Done.", ls, "Done again.");
    await agent.step();
    expect(await (await steer(agent, "A", { runId })).json()).toMatchObject({ state: "pending", deferred: true });
    await agent.run("Next.");
    expect(lastHistory(sim).join("\n").replaceAll("user: ", "")).toContain("assistant: Done.\nA\nNext.\ncall: ls");
    expect((await showThread(world.gateway, agent.thread)).runId).not.toBe(runId);
  });

  test("a fork inherits what was adopted, and neither it nor a sub-agent takes what is pending", async () => {
    const sim = world.sims.messages;
    const agent = world.agent("messages", "messages");
    sim.reply(ls, "Done.");
    await agent.say("Go.").step();
    await steer(agent, "A");
    await agent.step();
    await steer(agent, "B");

    await agent.fork({ thread: `${agent.thread}-fork` }).run("Fork.");
    expect(lastHistory(sim)).toEqual([...LOOP, "user: A", "assistant: Done.", "user: Fork."]);
    const child = world.agent("messages", "messages", {
      thread: agent.thread,
      headers: { "x-claude-code-agent-id": "a1" },
    });
    expect((await child.run("Child.")).thread).toBe(`${agent.thread}/a1`);
    expect(lastHistory(sim)).toEqual(["user: Child."]);
    expect(await statesOf(agent)).toEqual({ A: "adopted", B: "pending" });
  });

  test("a response goes on a bounded number of times", async () => {
    const { agent } = await midRun();
    for (const id of "12345") await steer(agent, id, { delivery: "queue" });
    expect((await agent.step()).ok).toBe(true);
    expect(Object.values(await statesOf(agent))).toEqual(["adopted", "adopted", "adopted", "pending", "pending"]);
  });
});

describe("posting", () => {
  test("a repeated id gives the first entry, or 409 with other text", async () => {
    const { agent } = await midRun();
    const id = `ghp_${"a1B2c3".repeat(5)}`;
    const replies = await Promise.all([1, 2, 3].map(() => post(world.gateway, agent.thread, { id, text: "A" })));
    expect(replies.map(({ status }) => status).sort()).toEqual([200, 200, 201]);
    await agent.step();
    expect(await (await post(world.gateway, agent.thread, { id, text: "A" })).json()).toMatchObject({
      id,
      state: "adopted",
    });
    expect((await post(world.gateway, agent.thread, { id, text: "B" })).status).toBe(409);
    expect((await world.gateway.api(`/api/threads/${agent.thread}/inbox/${id}`, { method: "DELETE" })).status).toBe(
      409,
    );
  });

  test.each([
    [{ text: " \n" }, 400, "empty"],
    [{ text: "é".repeat(32_769) }, 413, "64 KiB"],
    [{ text: 7 }, 400, "text"],
    [{ text: "A", delivery: "now" }, 400, "delivery"],
    [{ text: "A", id: "a\0b" }, 400, "id"],
    ["{", 400, "JSON"],
  ])("bad input is refused by name (%#)", async (body, status, cause) => {
    const { agent } = await midRun();
    const response = await post(world.gateway, agent.thread, body);
    expect([response.status, (await response.json()).error.message]).toEqual([status, expect.stringContaining(cause)]);
    expect(await statesOf(agent)).toEqual({});
  });

  test("an unknown thread is 404, and a full inbox 429", async () => {
    expect((await post(world.gateway, "nobody", { text: "A" })).status).toBe(404);
    const { agent } = await midRun();
    const replies = await Promise.all(Array.from({ length: 101 }, (_, n) => steer(agent, `entry ${n}`)));
    expect(replies.filter(({ status }) => status !== 201).map(({ status }) => status)).toEqual([429]);
  });
});
