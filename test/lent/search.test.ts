import { expect, test } from "vitest";
import { createUser } from "../cli/user.ts";
import { served } from "../routing/world.ts";
import { agentScript, callTo } from "../support/agent-scripts.ts";
import { clientProtocols } from "../support/agents.ts";
import { BARE, HELPER, useLending } from "./lending.ts";

const world = useLending();
const FOUND = { search: "lighthouses", text: "Eleven stand on that coast." };
const SEARCH = { name: "search_the_web", args: { query: "How many lighthouses?" } };
const names = (request) => request.view.tools.map(({ name }) => name);
const sent = (sim, at = -1) => JSON.stringify(sim.requests.at(at).body.messages).slice(0, -1);

const webSearch = agentScript((view) => [
  () => callTo(view, "ToolSearch", { query: "select:WebSearch" }),
  () => callTo(view, "WebSearch", { query: "lighthouses" }),
]);

test("Claude Code's WebSearch is answered by routes.search, with its sources", async () => {
  const { bare, helper } = await world.lend({ search: HELPER, side: BARE });
  bare.script = webSearch;
  helper.reply(FOUND);
  const { code, output } = await world.claude().run("Search the web.");
  expect(code, output).toBe(0);
  expect(bare.requests.at(-1)!.view!.results[0]!.text).toMatch(/https:[\s\S]*Eleven|Eleven[\s\S]*https:/);
  expect((await world.turns(2))[0].attempts).toMatchObject([{ purpose: "search", provider: "helper" }]);
});

test("routes.side does not take WebSearch from a model that can search", async () => {
  const { bare, helper } = await world.lend({ side: BARE });
  helper.script = (view) => (view.search ? FOUND : webSearch(view));
  await world.claude({ model: HELPER }).run("Search the web.");
  expect(helper.requests.at(-1)!.view!.results[0]!.text).toContain("Eleven");
  expect(bare.requests).toEqual([]);
});

test("under run, Codex is given a search on a model that has none", async () => {
  const { bare, helper } = await world.lend({});
  const providers = {
    bare: served(bare, { preset: "deepseek", apiKey: "k" }),
    helper: served(helper, { apiKey: "k" }),
  };
  const user = createUser({ config: { providers, routes: { search: HELPER } } });
  bare.reply({ calls: [SEARCH] }, "Eleven.");
  helper.reply(FOUND);
  const { code, output } = await user.throughline([
    "run",
    "codex",
    "-m",
    BARE,
    "--",
    "exec",
    "--skip-git-repo-check",
    "Go.",
  ]);
  expect(code, output).toBe(0);
  expect(names(bare.requests.at(-1))).toContain(SEARCH.name);
  expect(sent(bare)).toContain("Eleven stand");
});

test("Codex shows a lent search as its own, and the model meets it once, in the same place", async () => {
  const { bare, helper } = await world.lend({ search: HELPER });
  bare.reply({ calls: [SEARCH] }, "Eleven.", "Still eleven.");
  helper.reply(FOUND);
  const codex = world.codex();
  const { code, output } = await codex.run("How many?", { args: ["--json"] });
  expect(code, output).toBe(0);
  expect(output).toMatch(/"type":"web_search".*How many lighthouses/);
  expect(sent(bare)).toMatch(/Eleven stand.*Sources.*https:/);
  expect(sent(bare)).not.toContain("Web search is not available");
  await codex.resume("Sure?");
  expect(sent(bare).startsWith(sent(bare, -2))).toBe(true);
  expect(sent(bare).split("How many lighthouses?")).toHaveLength(2);
});

test.each(clientProtocols)("a %s client's hosted search is lent, with sources in its own form", async (client) => {
  const { bare, helper } = await world.lend({ search: HELPER });
  bare.reply({ calls: [SEARCH] }, { calls: [SEARCH] }, "Eleven.", "Still eleven.");
  helper.script = () => FOUND;
  const agent = world.agent(BARE, { webSearch: true }, client);
  const reply = await agent.run("A private question.");
  expect(reply).toMatchObject({ text: "Eleven.", calls: [] });
  const form = { responses: "web_search_call", messages: "web_search_tool_result", chat: "url_citation" }[client];
  expect(JSON.stringify(reply)).toMatch(new RegExp(`${form}.*https:`));
  expect(bare.requests[0]!.raw).not.toContain("web_search");
  expect(helper.requests[0]!.raw).not.toContain("private");

  await world.gateway.restart();
  await agent.run("Sure?");
  expect(sent(bare).startsWith(sent(bare, -2))).toBe(true);
  expect(sent(bare).split("How many lighthouses?")).toHaveLength(3);
});

test("the tool is offered only where a search was asked for and the model has none", async () => {
  const kimi = await world.simulate("anthropic");
  const { bare, helper } = await world.lend({ search: HELPER }, { providers: { kimi: served(kimi, { apiKey: "k" }) } });
  await world.ask(BARE);
  await world.ask(HELPER, { webSearch: true });
  await world.ask("kimi/other-model", { webSearch: true }, "messages");
  const offers = (sim) => [names(sim.requests[0]).includes(SEARCH.name), sim.requests[0].view.search];
  expect([bare, helper, kimi].map(offers)).toEqual([
    [false, false],
    [false, true],
    [true, false],
  ]);
});

test.each([
  ["fails", { fault: "bad_request" }],
  ["answers from memory", "Twelve, I believe."],
] as const)("if the search model %s, the model is told so and the turn goes on", async (_, answer) => {
  const { bare, helper } = await world.lend({ search: HELPER });
  bare.reply({ calls: [SEARCH] }, "I could not search.");
  helper.reply(answer);
  expect((await world.ask(BARE, { webSearch: true })).text).toBe("I could not search.");
  expect(bare.requests[1]!.view!.results[0]!.text).toMatch(/^(Error: )?The search failed/);
});

/** An agent whose reply was cut just after it was shown a lent search. */
async function cutAfterSearch(client: "responses" | "messages") {
  const claude = await world.simulate("anthropic");
  const providers = { claude: served(claude, { apiKey: "key-a" }) };
  const { bare, helper } = await world.lend({ search: HELPER }, { providers });
  helper.script = () => FOUND;
  bare.reply({ calls: [SEARCH] }, { text: "Eleven, I read.", fault: { type: "cut", afterItems: 1 } });
  const agent = world.agent(BARE, { webSearch: true }, client);
  expect((await agent.run("How many?")).ok).toBe(false);
  expect(JSON.stringify(agent.history.at(-1))).toContain("web_search");
  return { agent, bare, claude };
}

test.each(["responses", "messages"] as const)(
  "a %s client's history that ends in a search is not sent as the start of an answer",
  async (client) => {
    const { agent, claude } = await cutAfterSearch(client);
    expect((await agent.step({ model: "claude/claude-opus-5-6" })).error).toBeUndefined();
    expect(claude.requests.map(({ view }) => view?.userText)).toEqual(["Continue."]);
  },
);

test.each(["responses", "messages"] as const)(
  "a %s client's cut search keeps its place when the model then runs the same search again",
  async (client) => {
    const { agent, bare } = await cutAfterSearch(client);
    bare.reply({ calls: [SEARCH] }, "Eleven.", "Still eleven.");
    expect((await agent.run()).text).toBe("Eleven.");
    await agent.run("Sure?");
    expect(sent(bare)).toMatch(/Web search for.*Continue\..*Eleven stand/);
    expect(sent(bare).startsWith(sent(bare, -2))).toBe(true);
  },
);

test.each(["responses", "messages"] as const)(
  "a %s client's cut reply gives the reasoning of two model calls back as two",
  async (client) => {
    const { bare, helper } = await world.lend({ search: HELPER });
    helper.script = () => FOUND;
    bare.reply(
      { reasoning: "First.", calls: [SEARCH] },
      { reasoning: "Second.", calls: [SEARCH] },
      { text: "Eleven, I read.", fault: { type: "cut", afterItems: 1 } },
      "Eleven.",
    );
    const agent = world.agent(BARE, { webSearch: true }, client);
    expect((await agent.run("How many?")).ok).toBe(false);
    expect((await agent.run("Well?")).text).toBe("Eleven.");
    const thoughts = (at: number) => bare.requests.at(at)!.view!.history.flatMap(({ state }) => state);
    expect(thoughts(-1)).toHaveLength(2);
    expect(thoughts(-1)).toEqual(thoughts(-2));
  },
);
