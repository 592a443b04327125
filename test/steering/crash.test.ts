import { describe, expect, test } from "vitest";
import { gate } from "../support/gate.ts";
import { startGateway } from "../support/gateway.ts";
import { lastHistory, useWorld } from "../support/world.ts";
import { post, states } from "./inbox.ts";

const world = useWorld();
const WRITES = ["admitEntry", "enterThread", "commitTurn", "markSplicesDelivered", "takeInbox"];
const READS = ["readThread", "pendingEntries", "lookUpLedger"];

/**
 * A node on the world's store that dies at its nth step, where each store operation is two: before it runs, and after it has
 * run but before the node hears of it. From then on it does nothing and says nothing, as after `kill -9`.
 */
async function doomedNode() {
  const node = await startGateway(undefined, { home: world.gateway.home });
  const store: any = node.services.store;
  let left = Number.POSITIVE_INFINITY;
  const closing = gate();
  let death = gate();
  let life = { over: false };
  const step = async (own: typeof life) => {
    if (!own.over && --left === 0) {
      own.over = true;
      death.open();
    }
    if (own.over) await closing.opened.then(() => Promise.reject(new Error("The node is dead.")));
  };
  for (const name of [...WRITES, ...READS]) {
    const operation = store[name];
    store[name] = async (input: unknown) => {
      const own = life;
      await step(own);
      const result = await operation(input);
      await step(own);
      return result;
    };
  }
  return {
    ...node,
    close() {
      closing.open();
      return node.close();
    },
    dieAt(steps: number) {
      [left, death, life] = [steps, gate(), { over: false }];
      return death.opened;
    },
  };
}

describe.each([
  ["responses", "messages"],
  ["messages", "responses"],
  ["chat", "chat"],
] as const)("%s to %s", (client, upstream) => {
  test("a crash at each step of delivery in turn loses no entry, and doubles none", async () => {
    const sim = world.sims[upstream];
    const node = await doomedNode();
    const script = sim.script;
    sim.script = ({ history }) =>
      history.some(({ calls }) => calls.length > 0) ? `Reply ${sim.counts.requests}.` : { calls: [{ name: "ls" }] };

    let crashes = 0;
    for (let survived = false; !survived; crashes++) {
      const agent = world.agent(client, upstream);
      await agent.say(`Go ${agent.thread}.`).step();
      const entries = [
        { id: "A", text: "<A>" },
        { id: "B", text: "<B>" },
        { id: "C", text: "<C>", delivery: "queue" },
      ];
      const [first, ...rest] = entries;

      const died = node.dieAt(crashes + 1);
      let stepping: Promise<unknown> = Promise.resolve();
      const work = async () => {
        await post(node, agent.thread, first);
        for (const entry of rest) await post(world.gateway, agent.thread, entry);
        stepping = agent.step({ baseUrl: node.url });
        await stepping;
        return true;
      };
      survived = await Promise.race([work().catch(() => false), died.then(() => false)]);
      agent.abort();
      await stepping;

      // Whoever got no answer asks again, at another node.
      for (const entry of entries) await post(world.gateway, agent.thread, entry);
      if (!agent.replies.at(-1)?.ok || agent.replies.length === 1) await agent.step();
      await agent.run("Next.");
      await agent.run("Last.");
      expect(lastHistory(sim).join().match(/<.>/g), `step ${crashes + 1}`).toEqual(["<A>", "<B>", "<C>"]);
      expect(await states(world.gateway, agent.thread)).toEqual({ A: "adopted", B: "adopted", C: "adopted" });
    }
    expect(crashes).toBeGreaterThan(10);
    sim.script = script;
    await node.close();
  });
});
