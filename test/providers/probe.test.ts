import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, onTestFinished, test } from "vitest";
import { defaultScript, type Script, startSimulator } from "../../src/simulator/index.ts";
import { createUser, write } from "../cli/user.ts";
import { createAgent } from "../support/agents.ts";
import { startGateway } from "../support/gateway.ts";
import { MODELS, pairs, useWorld } from "../support/world.ts";

const world = useWorld({ memory: { enabled: true } });

const AGENTS = { responses: "codex", messages: "claude", chat: "opencode" };
const KEY = "sk-a-secret-of-the-probe-0000";
const read = (path) => ({ name: "read_file", args: { path } });

/** A model that can do all that a probe asks. */
const able: Script = ({ userText, results: [result], history }) => {
  if (userText.includes("France")) return '{"city":"Lyon","is_capital":false}';
  if (history.some(({ media }) => media > 0)) return "Yellow and blue.";
  if (result) return result.text.endsWith(".txt") ? { calls: [read(`docs/${result.text}`)] } : result.text;
  if (userText.includes("both calls")) return { calls: [read("a.txt"), read("b.txt")] };
  return userText.includes("List the folder") ? { calls: [{ name: "list_files", args: { folder: "docs" } }] } : "ready";
};

afterEach(() => {
  for (const sim of Object.values(world.sims)) sim.script = defaultScript;
});

const api = async (path, body?) => (await world.gateway.api(path, { body })).json();
const outcomes = (report) => Object.fromEntries(report.checks.map(({ name, outcome }) => [name, outcome]));

/** With no gateway running. */
function userOf(provider) {
  const user = createUser();
  write(user.home.configFile, JSON.stringify({ providers: { p: { apiKey: KEY, ...provider } } }));
  return user;
}

test.each(pairs)("an able model passes for a %s agent on %s", async (client, upstream) => {
  world.sims[upstream].script = able;
  const report = await api("/api/probe", { model: MODELS[upstream], agent: AGENTS[client] });
  const unmet = report.checks
    .filter(({ outcome }) => outcome !== "passed")
    .map(({ name, detail }) => `${name}: ${detail}`);
  // The Chat server here is DeepSeek, whose model has no eyes.
  expect(unmet).toEqual(upstream === "chat" ? [expect.stringContaining("image: It reads no images")] : []);
  expect(report).toMatchObject({ works: true, target: MODELS[upstream] });
});

test("its turns are counted as a probe's, near the estimate, and leave no thread and no memory", async () => {
  const sim = world.sims.responses;
  sim.script = able;
  const before = sim.counts.requests;
  const estimate = await api(`/api/probe?model=${MODELS.responses}`);
  expect(sim.counts.requests).toBe(before);
  const { cost } = await api("/api/probe", { model: MODELS.responses });

  expect(sim.counts.requests - before).toBe(estimate.requests);
  expect(cost).toBeGreaterThan(estimate.cost / 10);
  expect(cost).toBeLessThan(estimate.cost);
  expect(JSON.stringify(await api("/api/usage?by=purpose"))).toMatch(/"probe"/);
  expect((await api("/api/threads")).threads).toEqual([]);
  expect(JSON.stringify(await api("/api/memory/search?q=folder"))).not.toContain("List the folder");
});

test.each<[string, Script, string]>([
  ["writes its calls as text", () => '<tool>{"name":"list_files"}</tool>', "It called no tool"],
  ["ignores a result", (view) => (view.results.length > 0 ? "The code is 1." : able(view)), "did not find the code"],
  ["never stops", (view) => (view.results.length > 0 ? { calls: [read("x")] } : able(view)), "still calling tools"],
])("a model that %s does not work", async (_name, script, words) => {
  world.sims.gemini.script = script;
  const report = await api("/api/probe", { model: MODELS.gemini });
  expect(report.works).toBe(false);
  expect(report.checks[1]).toMatchObject({
    name: "tool loop",
    outcome: "failed",
    detail: expect.stringContaining(words),
  });
});

test("what an agent can do without fails its own check only", async () => {
  world.sims.gemini.script = async (view) => {
    if (view.outputSchema || view.history.some(({ media }) => media > 0)) return "It is red.";
    const reply = await able(view);
    const parts = typeof reply === "string" ? { text: reply } : { calls: reply.calls!.slice(0, 1) };
    return { ...parts, usage: { cacheRead: 0 } };
  };
  const report = await api("/api/probe", { model: MODELS.gemini });
  expect(report.works).toBe(true);
  expect(outcomes(report)).toMatchObject({
    "parallel calls": "failed",
    image: "failed",
    "structured output": "failed",
    cache: "failed",
  });
});

test("what it had to repair is kept, and spares an agent the refusal", async () => {
  const sim = await startSimulator({ type: "chat" });
  onTestFinished(sim.close);
  const refusal = { error: { message: "Unrecognized request argument supplied: reasoning_effort" } };
  sim.script = (view) =>
    sim.requests.at(-1)!.raw.includes("reasoning_effort")
      ? { fault: { type: "raw", status: 400, body: refusal } }
      : able(view);
  const user = userOf({ type: "chat", baseUrl: sim.baseUrl });
  const { code, stdout } = await user.throughline(["probe", "p/model", "--yes"]);
  expect({ code, stdout }).toEqual({ code: 0, stdout: expect.stringContaining("Learnt: leave out reasoning_effort.") });

  const gateway = await startGateway(undefined, { home: user.home.dir });
  onTestFinished(gateway.close);
  expect((await createAgent("responses", { baseUrl: gateway.url, model: "p/model" }).run("Hello.")).ok).toBe(true);
  expect(sim.requests.filter(({ status }) => status === 400)).toHaveLength(1);
});

test("the command says the cost, and sends nothing unless the answer is yes", async () => {
  const sim = world.sims.responses;
  sim.script = able;
  const user = userOf({ type: "openai", baseUrl: sim.baseUrl });
  const before = sim.counts.requests;
  const declined = await user.throughline(["probe", "p/gpt-5.5"], { input: "\n" });
  expect(declined).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/likely to cost about \$0\.\d\d.*Nothing was sent/s),
  });
  expect(sim.counts.requests).toBe(before);

  const { code, stdout } = await user.throughline(["probe", "p/gpt-5.5"], { input: "y\n" });
  expect(code).toBe(0);
  expect(stdout).toMatch(/tool loop +passed.*p\/gpt-5.5 works with codex/s);
});

test("the command exits with 1 after one refused request, and its report holds no secret", async () => {
  const sim = world.sims.responses;
  const user = userOf({
    type: "openai",
    baseUrl: `${sim.baseUrl}?token=in-the-query`,
    headers: { "x-secret": "in-a-header" },
  });
  sim.fail({
    type: "raw",
    status: 401,
    body: { error: { message: `Incorrect API key provided: ${KEY}, in-a-header` } },
  });
  const before = sim.counts.requests;
  const file = join(user.home.dir, "report.json");
  const { code, stdout } = await user.throughline(["probe", "p/gpt-5.5", "--yes", "--report", file]);

  expect({ code, sent: sim.counts.requests - before }).toEqual({ code: 1, sent: 1 });
  expect(stdout).toContain("does not work with codex. Incorrect API key provided");
  const report = readFileSync(file, "utf8");
  expect(JSON.parse(report).checks[0].attempts).toMatchObject([{ status: 401, failure: "unauthenticated" }]);
  expect(report).not.toMatch(/a-secret|in-the-query|in-a-header|key-[\da-f]{16}/);
});
