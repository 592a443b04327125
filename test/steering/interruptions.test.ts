import { mkdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import type { Agent } from "../support/agents.ts";
import { lastHistory, useWorld } from "../support/world.ts";
import { post, showThread, states, steerFrom } from "./inbox.ts";

// What the interactive Codex and Claude Code do to their history when the user presses Esc, played by scripted agents.

const world = useWorld();
const ls = { calls: [{ name: "ls" }] };
const steer = (agent: Agent, id: string, more = {}) => post(world.gateway, agent.thread, { id, text: id, ...more });
const said = () => lastHistory(world.sims.messages).join("\n").replaceAll("user: ", "").split(/\n+/);
const isRunning = async (agent: Agent) => (await showThread(world.gateway, agent.thread)).running;

/** One run, then a second that is interrupted when entry A has been adopted and nothing but thinking has come. */
async function interruptedWhileThinking() {
  const sim = world.sims.messages;
  const agent = world.agent("messages", "messages");
  sim.reply(`Hello, ${agent.thread}.`, { items: [{ reasoning: "Hm." }, { wait: new Promise(() => {}) }] });
  await agent.run("First.");
  const before = [...agent.history];
  await steer(agent, "A");
  const second = agent.run("Second.");
  await expect.poll(() => states(world.gateway, agent.thread), { timeout: 30_000 }).toEqual({ A: "adopted" });
  agent.abort();
  await second;
  await world.turns(agent.thread, 2);
  agent.history = [...before];
  return { agent, before };
}

describe("an entry that went in with a prompt", () => {
  test("is delivered again if the client takes the prompt back unanswered", async () => {
    const { agent } = await interruptedWhileThinking();
    await agent.run("Third.");
    expect(said().slice(2)).toEqual(["Third.", "A"]);
  });

  test("stays in its place if the client keeps the prompt, and a later rewind leaves it out", async () => {
    const { agent, before } = await interruptedWhileThinking();
    await agent.say("Second.").run("Third.");
    expect(said().slice(2)).toEqual(["Second.", "A", "Third."]);
    await world.turns(agent.thread, 3);
    agent.history = before;
    await agent.run("Fourth.");
    expect(said().slice(2)).toEqual(["Fourth."]);
  });

  test("is left out if the prompt is rewound after its answer", async () => {
    const agent = world.agent("messages", "messages");
    await agent.run(`First in ${agent.thread}.`);
    const before = [...agent.history];
    await steer(agent, "A");
    await agent.run("Second.");
    await world.turns(agent.thread, 2);
    agent.history = before;
    await agent.run("Third.");
    expect(said().at(-1)).toBe("Third.");
    expect(await states(world.gateway, agent.thread)).toEqual({ A: "adopted" });
  });
});

describe("a run that is interrupted in a tool", () => {
  const turn = (id: string) => ({ "x-codex-turn-metadata": JSON.stringify({ turn_id: id }) });

  test.each([
    ["responses", "<turn_aborted>Interrupted.</turn_aborted>"],
    ["messages", "[Request interrupted by user for tool use]"],
  ] as const)("is over, and its entries go in ahead of the next prompt (%s)", async (client, note) => {
    const agent = world.agent(client, "messages", { headers: turn("one") });
    world.sims.messages.reply(ls, ls, "Done.");
    await agent.say("Go.").step();
    const { runId } = await showThread(world.gateway, agent.thread);
    await steer(agent, "A", { runId, delivery: "queue" });
    agent.headers = turn("two");
    await agent.say(note).run("Next.");
    expect(said()).toEqual([
      "Go.",
      "call: ls",
      "result: result of ls",
      "A",
      note,
      "Next.",
      "call: ls",
      "result: result of ls",
    ]);
    expect((await showThread(world.gateway, agent.thread)).runId).not.toBe(runId);
  });

  test("a client's own note beside a result is no prompt", async () => {
    const agent = world.agent("messages", "messages");
    world.sims.messages.reply(ls, "Done.");
    await agent.say("Go.").step();
    await steer(agent, "A", { runId: "an earlier run" });
    await agent.run("<system-reminder>Mind the to-do list.</system-reminder>");
    expect(await states(world.gateway, agent.thread)).toEqual({ A: "pending" });
  });
});

test("a hang-up or a refusal ends the run, and a failure that clients retry does not", async () => {
  const { agent } = await interruptedWhileThinking();
  expect(await isRunning(agent)).toBe(false);
  world.sims.messages.fail({ type: "cut", afterItems: 2 });
  await agent.run("Third.");
  await world.turns(agent.thread, 3);
  expect(await isRunning(agent)).toBe(true);
  world.sims.messages.fail("bad_request");
  await agent.resend();
  await world.turns(agent.thread, 4);
  expect(await isRunning(agent)).toBe(false);
});

test("steer finds Codex from inside its repository, and never takes its title request for an agent", async () => {
  const root = join(realpathSync(world.gateway.home), "repo");
  for (const folder of [".git", "src"]) mkdirSync(join(root, folder), { recursive: true });
  const codex = (more: object) =>
    world.agent("responses", "messages", {
      headers: { "x-codex-turn-metadata": JSON.stringify({ workspaces: { [root]: {} }, ...more }) },
    });
  const [agent, title] = [codex({}), codex({ thread_source: "thread_title" })];
  world.sims.messages.reply(ls, ls);
  await agent.say("Go.").step();
  await title.say("Generate a title.").step();
  expect((await steerFrom(join(root, "src"), world.gateway, "Use staging.")).thread).toBe(agent.thread);
  const listed = JSON.parse((await world.gateway.cli("threads", "list", "--json")).stdout);
  expect(listed[0].id).toBe(agent.thread);
});
