import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startSimulator } from "../../src/simulator/index.ts";
import { CODEX_CONFIG, createUser, listen, write } from "../cli/user.ts";
import { agentScript, callTo, spawnSubAgent, traces } from "../support/agent-scripts.ts";
import { hasTmux, openTerminal } from "../support/clients/terminal.ts";
import { CLI } from "../support/gateway.ts";

const CLAUDE = "anthropic/claude-opus-5-6";
const CHEAP = "cheap/gemini-3.7-flash";
const SECRET = "The merger closes on Friday.";

/** A contractor whose side, sub-agent and default routes all lead to a vendor that the client has not approved. */
async function contractor(allowed: string) {
  const types = ["anthropic", "chatgpt", "gemini"] as const;
  const [anthropic, chatgpt, cheap] = await Promise.all(types.map((type) => startSimulator({ type })));
  onTestFinished(async () => void (await Promise.all([anthropic.close(), chatgpt.close(), cheap.close()])));
  const providers = {
    anthropic: { type: "anthropic", baseUrl: anthropic.baseUrl, apiKey: "key-a" },
    chatgpt: { type: "chatgpt", baseUrl: chatgpt.baseUrl },
    cheap: { type: "gemini", baseUrl: cheap.baseUrl, apiKey: "key-a" },
  };
  const routes = { side: CHEAP, subagent: CHEAP, default: CHEAP };
  const user = createUser({ config: { providers, routes, memory: { enabled: true } } });
  const set = await user.throughline(["project", "set", ".", "--allow", allowed]);
  expect(set.stdout, set.output).toBe(`The rule for ${user.work}: only ${allowed}.\n`);
  return { user, anthropic, chatgpt, cheap };
}

test.skipIf(!hasTmux)(
  "Claude Code's title and sub-agent stay within the rule, and another project cannot recall them (needs tmux)",
  async () => {
    const { user, anthropic, cheap } = await contractor("anthropic/*");
    const settled = { hasCompletedOnboarding: true, projects: { [user.work]: { hasTrustDialogAccepted: true } } };
    write(join(user.claudeFile, "../.claude.json"), JSON.stringify(settled));
    const terminal = openTerminal({ home: user.folder, work: user.work } as any, user.env);
    onTestFinished(terminal.close);
    anthropic.script = agentScript(spawnSubAgent());

    terminal.start(process.execPath, CLI, "run", "claude", "-m", CLAUDE, "--", "--permission-mode", "default", SECRET);
    await terminal.shows(traces.finished);
    const isTitle = ({ view, raw }: any) => view?.tools.length === 0 && raw.includes(SECRET);
    await expect.poll(() => anthropic.requests.some(isTitle), { timeout: 50_000 }).toBe(true);
    expect(anthropic.requests.some(({ headers }) => headers["x-claude-code-agent-id"])).toBe(true);
    expect(cheap.requests.filter(({ method }) => method === "POST")).toEqual([]);
    await terminal.enter("/exit");
    await terminal.exited();

    const cwd = join(user.folder, "hobby");
    write(join(cwd, "README.md"), "");
    cheap.script = agentScript((view) => [() => callTo(view, "recall", { query: "merger", scope: "all" })]);
    const other = await user.throughline(["run", "claude", "-m", CHEAP, "--", "-p", "What is new?"], { cwd });
    expect(other.code, other.output).toBe(0);
    expect(cheap.requests.at(-1)!.raw).toContain("Nothing in scope");
    expect((await user.throughline(["memory", "search", "merger"])).stdout).toContain(SECRET);
  },
  180_000,
);

test("a logged-in Codex keeps its built-in provider, and its sub-agent stays within the rule", async () => {
  const { user, chatgpt, cheap } = await contractor("chatgpt/*");
  const rest = await listen(createServer((_request, response) => response.writeHead(404).end()));
  const auth = { tokens: chatgpt.login("account-a"), last_refresh: new Date().toISOString() };
  write(user.codexFile, `chatgpt_base_url = "${rest.url}"\n${CODEX_CONFIG}`);
  write(join(user.codexFile, "../auth.json"), JSON.stringify(auth));
  chatgpt.script = agentScript(spawnSubAgent());
  const run = (...model: string[]) =>
    user.throughline(["run", "codex", ...model, "--", "exec", "--skip-git-repo-check", SECRET]);

  const { stdout, stderr, output } = await run();
  expect(stdout, output).toContain(traces.subAgentAnswer);
  expect(stderr).toContain("provider: openai");
  expect(stderr).toContain("only chatgpt/*");
  expect((await run("-m", "chatgtp/gpt-5.5")).stderr).toContain('Did you mean "chatgpt/gpt-5.5"?');
  expect((await run("-m", CHEAP)).stderr).toContain(`The rule for the project ${user.work} does not allow`);
  expect(cheap.requests.filter(({ method }) => method === "POST")).toEqual([]);
  expect((await user.throughline(["status"])).stdout).toContain("only chatgpt/*");
}, 180_000);

test("project set changes only what is given, and doctor and list show the rule", async () => {
  const { user } = await contractor("anthropic/*");
  await user.throughline(["project", "set", user.work, "--memory", "private", "--route", `side=${CLAUDE}`]);
  const rule = { name: user.work, allow: ["anthropic/*"], memory: "private", routes: { side: CLAUDE } };
  expect(JSON.parse((await user.throughline(["project", "list", "--json"])).stdout)).toEqual([rule]);
  expect((await user.throughline(["doctor"])).stdout).toContain("only anthropic/*; memories stay in their project");
  await user.throughline(["project", "remove", "."]);
  expect((await user.throughline(["project", "list"])).output).toContain("No project has a rule.");
});
