import { expect, test, vi } from "vitest";
import { FailureError } from "../../src/conversation/failure.ts";
import type { Agent } from "../support/agents.ts";
import { gate } from "../support/gate.ts";
import { spawnGateway, startGateway } from "../support/gateway.ts";
import { lastState, pairs, useWorld } from "../support/world.ts";

const world = useWorld({}, spawnGateway);
const moments = ["call", "text", "unstreamed", "failed stream"] as const;

test("kill -9 at the moment the client holds an item loses no state, on any pair", async () => {
  const cases = pairs.flatMap(([client, upstream]) => moments.map((moment) => ({ client, upstream, moment })));
  const holding = cases.map(() => gate());
  const killed = gate();
  const agents: Agent[] = [];
  const steps: Promise<unknown>[] = [];

  for (const [index, { client, upstream, moment }] of cases.entries()) {
    const agent = world.agent(client, upstream, { stream: moment !== "unstreamed", dropsReasoning: true });
    const item = moment === "text" ? { text: `Text ${index}.` } : { call: { name: "ls", args: { path: `${index}` } } };
    // A Chat or a Gemini reply finishes its items only as it ends.
    const goesOn = client !== "chat" && (upstream === "responses" || upstream === "messages");
    const items = goesOn && moment === "call" ? [item, { wait: killed.opened }, { text: "Never sent." }] : [item];
    const fault = goesOn && moment === "failed stream" ? ({ type: "server_error", afterItems: 2 } as const) : undefined;
    const asked = gate();
    world.sims[upstream].reply(() => {
      asked.open();
      return { items, fault };
    });
    const onItem = ({ type }: { type: string }) => type !== "reasoning" && holding[index]?.open();
    steps.push(agent.say(`Case ${index}.`).step({ onItem }));
    agents.push(agent);
    await asked.opened;
  }
  await Promise.all(holding.map(({ opened }) => opened));
  await world.gateway.restart();
  killed.open();
  await Promise.all(steps);

  for (const [index, { upstream }] of cases.entries()) {
    const sim = world.sims[upstream];
    expect((await agents[index]!.run("Go on.")).error).toBeUndefined();
    expect(lastState(sim), JSON.stringify(cases[index])).toEqual([
      expect.toBeOneOf(sim.issued.map(({ value }) => value)),
    ]);
  }
});

test.each([true, false])(
  "no item goes out before its commit, and a commit that fails fails the turn (streamed: %s)",
  async (stream) => {
    const gateway = await startGateway(world.config);
    const agent = world.agent("responses", "messages", { baseUrl: gateway.url, stream });
    const textArrived = gate();
    const commit = vi.spyOn(gateway.services.store, "commitTurn").mockImplementation(async () => {
      if (stream) await textArrived.opened;
      throw new FailureError({ kind: "unavailable", message: "The disk is full." });
    });
    world.sims.messages.reply({ reasoning: false, text: "Deltas do not wait.", calls: [{ name: "ls" }] });
    const reply = await agent
      .say("Go.")
      .step({ onEvent: ({ type }) => type === "response.output_text.delta" && textArrived.open() });
    expect([reply.ok, reply.terminals, reply.items, commit.mock.calls.length]).toEqual([false, 1, [], 1]);
    expect(reply.error?.message).toContain("The disk is full.");
    await gateway.close();
  },
);

test("nor does the opening of an item that arrives whole, which may hold its encrypted content", async () => {
  const gateway = await startGateway(world.config);
  const full = new FailureError({ kind: "unavailable", message: "The disk is full." });
  vi.spyOn(gateway.services.store, "commitTurn").mockRejectedValue(full);
  world.sims.responses.reply({ reasoning: false, items: [{ reasoning: "" }, { text: "Hello." }] });
  const reply = await world.agent("responses", "responses", { baseUrl: gateway.url }).say("Go.").step();
  expect(reply.error?.message).toContain("The disk is full.");
  expect(reply.raw).not.toContain('"encrypted_content"');
  await gateway.close();
});
