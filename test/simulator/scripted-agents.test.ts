import { describe, expect, onTestFinished, test } from "vitest";
import { startSimulator } from "../../src/simulator/index.ts";
import { createAgent } from "../support/agents.ts";

const own = [
  { protocol: "responses", type: "openai", model: "gpt-5.5" },
  { protocol: "messages", type: "anthropic", model: "claude-opus-5-6" },
  { protocol: "chat", type: "chat", model: "local-model" },
] as const;

describe.each(own)("the $protocol agent, with no gateway", ({ protocol, type, model }) => {
  async function start(options = {}) {
    const sim = await startSimulator({ type });
    onTestFinished(() => sim.close());
    return { sim, agent: createAgent(protocol, { baseUrl: sim.baseUrl, model, ...options }) };
  }

  test.each([true, false])("finishes a loop, forks and compacts (stream: %s)", async (stream) => {
    const { sim, agent } = await start({ stream, system: "Be brief." });
    sim.reply({ text: "Looking.", calls: [{ name: "ls", args: { path: "." } }, { name: "read" }] }, "Two files.");
    expect(await agent.run("List the files.")).toMatchObject({ ok: true, text: "Two files.", stop: "end" });
    expect(agent.replies[0]).toMatchObject({ stop: "calls", calls: [{ args: { path: "." } }, { name: "read" }] });
    expect(sim.requests[0].usage).toMatchObject(agent.replies[0].usage!);

    const length = agent.history.length;
    expect((await agent.fork().run("Go on.")).ok).toBe(true);
    expect(agent.history).toHaveLength(length);
    expect((await agent.compact()).ok).toBe(true);
    expect(agent.history.length).toBeLessThan(length);
    expect((await agent.compact("prompt")).text).toContain("List the files.");
    expect(sim.problems).toEqual([]);
  });

  test("keeps what was finished before a cut, and forgets it when it resends", async () => {
    const { sim, agent } = await start();
    sim.reply({ calls: [{ name: "ls" }], fault: { type: "cut", afterItems: 2 } });
    expect(await agent.say("Go.").step()).toMatchObject({ ok: false, terminals: 0 });
    expect(JSON.stringify(agent.history).includes("result of ls")).toBe(protocol !== "chat");
    await agent.resend();
    expect(sim.requests[1].raw).toBe(sim.requests[0].raw);
  });

  test("hangs up midway", async () => {
    const { sim, agent } = await start({ onEvent: (_: unknown, abort: () => void) => abort() });
    sim.reply({ items: [{ text: "One." }, { wait: new Promise(() => {}) }] });
    expect(await agent.say("Go.").step()).toMatchObject({ ok: false, aborted: true });
    await sim.requests[0].closed;
    expect(sim.counts.aborted).toBe(1);
  });
});
