import { afterEach, describe, expect, test, vi } from "vitest";
import { closing } from "../server/rig.ts";
import type { Agent } from "../support/agents.ts";
import { gate } from "../support/gate.ts";
import { startGateway } from "../support/gateway.ts";
import { lastHistory, MODELS, useWorld } from "../support/world.ts";
import { post, states } from "./inbox.ts";

const world = useWorld();
const LOOP = ["user: Go.", "call: ls", "result: result of ls"];
const OPERATIONS = ["readThread", "enterThread", "takeInbox", "lookUpLedger", "pendingEntries"];

afterEach(() => vi.restoreAllMocks());

const queue = (agent: Agent, id: string) => post(world.gateway, agent.thread, { id, text: id, delivery: "queue" });

async function midRun() {
  const agent = world.agent("responses", "responses");
  world.sims.responses.reply({ calls: [{ name: "ls", args: { path: agent.thread } }] });
  await agent.say("Go.").step();
  return agent;
}

/** The client hangs up while the commit that adopts an entry is on its way. Resolves to a function that lets it land. */
async function abandon(agent: Agent) {
  const store: any = world.gateway.services.store;
  const commit = store.commitTurn;
  const [reached, released] = [gate(), gate()];
  let landed: Promise<unknown>;
  const spy = vi.spyOn(store, "commitTurn").mockImplementation((input: any) => {
    if (!input.changes.splices.some(({ entry }: any) => entry)) return commit(input);
    spy.mockRestore();
    reached.open();
    landed = released.opened.then(() => commit(input));
    return landed;
  });
  const controller = new AbortController();
  const reply = agent.fork({ signal: controller.signal }).step();
  await reached.opened;
  controller.abort();
  await reply;
  return async () => {
    released.open();
    await landed;
    await new Promise(setImmediate);
  };
}

/** Runs `action` at the nth step, where each wait for the store or the router is two: its start and its end. */
function atStep({ store, current }: any, step: number, action: () => Promise<void>) {
  let left = step;
  for (const [owner, name] of [...OPERATIONS.map((name) => [store, name]), [current().router, "plan"]]) {
    const operation = owner[name].bind(owner);
    vi.spyOn(owner, name).mockImplementation(async (input) => {
      if (--left === 0) await action();
      const result = await operation(input);
      if (--left === 0) await action();
      return result;
    });
  }
  return () => left <= 0;
}

describe.each(["the same node", "another node"])("a retry on %s", (where) => {
  test.each(["steer", "queue"])("gets a %s entry in order, whenever the abandoned commit lands", async (delivery) => {
    const sim = world.sims.responses;
    const node =
      where === "another node" ? closing(await startGateway(undefined, { home: world.gateway.home })) : world.gateway;
    let step = 0;
    for (let hasLanded = true; hasLanded; ) {
      const agent = await midRun();
      await post(world.gateway, agent.thread, { id: "A", text: "A", delivery });
      const land = await abandon(agent);
      await queue(agent, "B");

      const reached = atStep(node.services, ++step, land);
      const retry = agent.fork({ baseUrl: node.url });
      expect((await retry.step()).ok, `step ${step}`).toBe(true);
      hasLanded = reached();
      vi.restoreAllMocks();
      await land();
      const said = () => lastHistory(sim).filter((line) => line.startsWith("user"));
      expect(said(), `step ${step}`).toEqual(["user: Go.", "user: A", "user: B"]);
      await retry.run("Next.");
      expect(said(), `step ${step}`).toEqual(["user: Go.", "user: A", "user: B", "user: Next."]);
    }
    expect(step).toBeGreaterThan(6);
  });
});

test.each(["during", "after"])(
  "an abandoned request that wakes from a stall %s the retry does no harm",
  async (when) => {
    const sim = world.sims.responses;
    const node = closing(await startGateway(undefined, { home: world.gateway.home }));
    for (let step = 1; step <= 4; step++) {
      const agent = await midRun();
      await queue(agent, "A");
      const [stalled, woken] = [gate(), gate()];
      atStep(node.services, step, () => {
        stalled.open();
        return woken.opened;
      });
      const controller = new AbortController();
      const abandoned = agent.fork({ baseUrl: node.url, signal: controller.signal }).step();
      await stalled.opened;
      controller.abort();
      await abandoned;
      await node.request("/healthz");
      const wake = async () => {
        woken.open();
        // Each write waits for those before it, and so for whatever the abandoned request still does.
        for (let turns = 0; turns < 3; turns++) await node.services.store.pruneThreads({ before: 0 });
        return "One.";
      };

      sim.reply(when === "during" ? wake : "One.", "Two.");
      expect((await agent.step()).ok, `step ${step}`).toBe(true);
      await wake();
      vi.restoreAllMocks();
      await agent.run("Next.");
      const said = [...LOOP, "assistant: One.", "user: A", "assistant: Two.", "user: Next."];
      expect(lastHistory(sim), `step ${step}`).toEqual(said);
    }
  },
);

test("a request that its client has given up on unnoticed leaves the inbox to the retry", async () => {
  const sim = world.sims.responses;
  const agent = await midRun();
  await queue(agent, "A");
  const [first, second, firstMayEnd] = [gate(), gate(), gate()];
  sim.reply(
    async () => {
      first.open();
      await firstMayEnd.opened;
      return "Stale.";
    },
    async () => {
      second.open();
      await stale;
      return "One.";
    },
    "Two.",
  );
  const stale = agent.fork().step();
  await first.opened;
  const retry = agent.step();
  await second.opened;
  firstMayEnd.open();
  expect((await retry).ok).toBe(true);
  expect(lastHistory(sim)).toEqual([...LOOP, "assistant: One.", "user: A"]);
});

test.each(["Do this too.", "<system-reminder>Mind the plan.</system-reminder>"])(
  "a resent request is no rewind, though a message follows its tool result: %s",
  async (text) => {
    const agent = await midRun();
    await queue(agent, "A");
    world.sims.responses.reply("One.", "Two.", "Again.", "End.");
    await agent.say(text).step();
    await agent.resend();
    expect(lastHistory(world.sims.responses)).toEqual([...LOOP, `user: ${text}`, "assistant: Again.", "user: A"]);
  },
);

test("an entry outlives a compaction that follows its lost reply", async () => {
  const agent = await midRun();
  await queue(agent, "A");
  await agent.fork().step();
  expect(await states(world.gateway, agent.thread)).toEqual({ A: "adopted" });
  await agent.compact();
  expect(await states(world.gateway, agent.thread)).toEqual({ A: "pending" });
  await agent.run("Next.");
  expect(lastHistory(world.sims.responses).at(-1)).toBe("user: A");
});

test.each(["messages", "chat"] as const)(
  "reasoning that a cut follow-up left is never sent back (%s)",
  async (upstream) => {
    const sim = world.sims[upstream];
    const agent = world.agent("responses", upstream);
    sim.reply({ calls: [{ name: "ls" }] });
    await agent.say("Go.").step();
    await queue(agent, "A");
    sim.reply({ reasoning: "Kept.", text: `Said by ${upstream}.` }, { reasoning: "Stray.", text: "Two." });
    await agent.step();
    // The client lost the reply's last item.
    expect(agent.history.pop().type).toBe("message");
    expect(agent.history.at(-1).type).toBe("reasoning");

    world.sims.responses.reply({ calls: [{ name: "ls" }] });
    agent.model = MODELS.responses;
    await agent.step();
    const sent = sim.requests.length;
    agent.model = MODELS[upstream];
    expect((await agent.step()).ok).toBe(true);
    expect(sim.requests[sent].raw).toContain("Kept.");
    expect(sim.requests[sent].raw).not.toContain("Stray.");
  },
);
