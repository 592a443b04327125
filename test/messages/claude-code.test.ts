import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { asksForSummary } from "../../src/simulator/index.ts";
import { agentScript, callTo, runCommand, toolLoop, traces, wholeTask } from "../support/agent-scripts.ts";
import { createClaude } from "../support/clients/index.ts";
import { type ProviderType, providerTypes, startProvider } from "./providers.ts";

async function start(type: ProviderType, options = {}, client = {}) {
  const provider = await startProvider(type, options);
  const claude = createClaude({ baseUrl: provider.gateway.url, model: provider.model, ...client });
  onTestFinished(() => claude.close().then(provider.close));
  return { ...provider, claude };
}

async function succeeds(running) {
  const { code, output, stdout } = await running;
  expect(code, output).toBe(0);
  return stdout;
}

test.each(providerTypes)("Claude Code runs tools and a sub-agent, resumes and compacts on %s", async (type) => {
  const { sim, gateway, claude } = await start(type);
  sim.script = wholeTask;
  const answer = await succeeds(claude.run("Survey the coast."));
  expect(answer).toContain([traces.finished, traces.commandOutput, traces.subAgentAnswer].join("\n"));
  expect(readFileSync(join(claude.work, traces.file), "utf8")).toContain(traces.fileText);

  await gateway.restart();
  await succeeds(claude.resume("Is that all?"));
  const main = sim.requests.filter(({ view }) => view?.history.some(({ text }) => text.includes("Survey the coast.")));
  expect(main).toHaveLength(5);
  for (const [at, { view, usage }] of main.entries()) {
    const earlier = main[at - 1];
    if (earlier === undefined) continue;
    expect(view!.history.slice(0, earlier.view!.history.length)).toEqual(earlier.view!.history);
    expect(usage!.cacheRead).toBeGreaterThan(0.95 * earlier.usage!.input);
  }
  expect(main[0].raw.includes("x-anthropic-billing-header")).toBe(type === "anthropic");

  await succeeds(claude.resume("/compact"));
  expect(asksForSummary(sim.requests.at(-1)!.view!)).toBe(true);
  expect(await succeeds(claude.resume("And now?"))).toContain(traces.subAgentAnswer);
  expect(sim.requests.at(-1)!.view!.history.flatMap(({ calls }) => calls)).toEqual([]);
  expect(sim.problems).toEqual([]);
  const { turns } = await (await gateway.api("/api/turns")).json();
  expect(new Set(turns.map(({ thread }) => thread)).size).toBe(2);
  expect(turns.map(({ purpose }) => purpose)).toContain("compaction");
});

test("Claude Code compacts by itself when another provider's window overflows", async () => {
  const { sim, claude } = await start("gemini");
  const script = agentScript(runCommand(), runCommand(), runCommand());
  let turns = 0;
  sim.script = (view) => {
    if (++turns === 2) sim.fail("overflow");
    return script(view);
  };
  expect(await succeeds(claude.run("Survey the coast."))).toContain(traces.finished);
  expect(sim.requests.at(-1)!.raw).toContain("Summary of the conversation so far");
  expect(sim.problems).toEqual([]);
});

test("Claude Code retries a stream that broke, and stops at a spent quota with its message", async () => {
  const { sim, claude } = await start("openai");
  sim.script = toolLoop;
  sim.reply({ text: "Let me see.", fault: { type: "cut", afterItems: 1 } });
  expect(await succeeds(claude.run("Survey the coast."))).toContain(traces.finished);
  sim.exhaust("key-a");
  const stopped = await claude.resume("Again.");
  expect(stopped).toMatchObject({ code: 1, timedOut: false, output: expect.stringMatching(/quota/i) });
  expect(sim.problems).toEqual([]);
});

test("Claude Code loads its deferred search tool, and the provider's own search answers", async () => {
  const { sim, claude } = await start("gemini");
  const script = agentScript((view) => [
    () => callTo(view, "ToolSearch", { query: "select:WebSearch" }),
    () => callTo(view, "WebSearch", { query: "lighthouses" }),
  ]);
  sim.script = (view) => (view.search ? { search: "lighthouses", text: "Eleven." } : script(view));
  await succeeds(claude.run("Search the web."));
  const names = (request) => request.view.tools.map(({ name }) => name);
  expect(names(sim.requests[0])).not.toContain("WebSearch");
  expect(sim.requests.at(-1)!.view!.results[0].text).toMatch(/https:[\s\S]*Eleven\.|Eleven\.[\s\S]*https:/);
  expect(sim.problems).toEqual([]);
});

test("Claude Code works on an older Claude that an alias hides from it", async () => {
  const config = { aliases: { smart: "p/claude-sonnet-4-5" } };
  const { sim, claude } = await start("anthropic", { config }, { model: "smart" });
  sim.script = toolLoop;
  expect(await succeeds(claude.run("Survey the coast."))).toContain(traces.finished);
  expect(sim.requests.at(-1)!.body).toMatchObject({ model: "claude-sonnet-4-5", thinking: { type: "enabled" } });
  expect(sim.requests[1].usage!.cacheRead).toBe(sim.requests[0].usage!.input);
  expect(sim.problems).toEqual([]);
});

test("Claude Code discovers the gateway's models", async () => {
  const config = { aliases: { "claude-fast": "p/gemini-3.5-flash" } };
  const { claude } = await start("gemini", { config }, { env: { CLAUDE_CODE_ENABLE_GATEWAY_MODEL_DISCOVERY: "1" } });
  await succeeds(claude.run("Hello."));
  expect(readFileSync(join(claude.home, ".claude/cache/gateway-models.json"), "utf8")).toContain("claude-fast");
});

test("Claude Code's own login and betas are forwarded, for turns and for token counts", async () => {
  const env = { ANTHROPIC_API_KEY: "", CLAUDE_CODE_OAUTH_TOKEN: "sk-ant-oat01-made-up" };
  const provider = { apiKey: undefined, auth: "forward" };
  const { sim, claude } = await start("anthropic", { provider }, { model: undefined, env });
  sim.script = toolLoop;
  expect(await succeeds(claude.run("Survey the coast."))).toContain(traces.finished);
  await succeeds(claude.resume("/context"));
  expect(sim.requests.map(({ path }) => path).join()).toContain("count_tokens");
  for (const { headers } of sim.requests) {
    expect(headers.authorization).toBe("Bearer sk-ant-oat01-made-up");
    expect(headers["anthropic-beta"]).toContain("oauth-");
  }
  expect(sim.problems).toEqual([]);
});
