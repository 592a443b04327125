import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createUser } from "../cli/user.ts";
import { editFile } from "../support/agent-scripts.ts";
import { createClaude, createCodex } from "../support/clients/index.ts";
import { spawnGateway } from "../support/gateway.ts";
import { lastRequest, MODELS, useWorld } from "../support/world.ts";
import { notesModel } from "./samples.ts";

const world = useWorld({ memory: { enabled: true } }, spawnGateway);

test("a fact told to Codex is recalled by Claude Code after a restart, on another provider", async () => {
  const { gateway, sims } = world;
  const codex = createCodex({ baseUrl: `${gateway.url}/v1`, model: MODELS.responses });
  const claude = createClaude({ baseUrl: gateway.url, model: MODELS.gemini });
  onTestFinished(async () => void (await Promise.all([codex.close(), claude.close()])));

  sims.responses.script = () => "Noted.";
  expect(await codex.run("Our staging database listens on port 6543.")).toMatchObject({ code: 0 });
  await gateway.restart();

  // The model knows the port only from recall, in its default scope: the directory that both clients work in.
  sims.gemini.script = ({ results: [result], tools }) => {
    if (result) return `It is ${/port (\d+)/.exec(result.text)?.[1]}.`;
    return tools.length > 0 ? { calls: [{ name: "recall", args: { query: "staging database port" } }] } : "A title";
  };
  const args = ["--output-format", "stream-json", "--verbose"];
  const asked = await claude.run("Which port does staging use?", { cwd: codex.work, args });
  expect(asked).toMatchObject({ code: 0, stdout: expect.stringContaining("It is 6543.") });
  expect(asked.stdout).not.toContain('"tool_use"');

  // An import names threads and texts as live capture does, so the clients' own transcripts add nothing.
  const folders = [join(codex.codexHome, "sessions"), join(claude.home, ".claude", "projects")];
  const imported = JSON.parse((await gateway.cli("memory", "import", "--json", ...folders)).stdout);
  expect(imported).toMatchObject({ files: 2, stored: 0, skipped: 4, damagedLines: 0 });
});

/** Someone who starts both agents with `throughline run`, each on its own vendor's simulator. */
function userOfBoth(config: object) {
  const user = createUser({ config: { providers: world.providers, ...config } });
  const start = (agent, model, flags, args) => user.throughline(["run", agent, "-m", model, ...flags, "--", ...args]);
  return {
    ...user,
    claude: (args, flags = []) => start("claude", MODELS.messages, flags, ["-p", ...args, "--allowedTools", "Write"]),
    codex: (args, flags = []) => start("codex", MODELS.responses, flags, ["exec", "--skip-git-repo-check", ...args]),
  };
}

const textsOf = (request) => request.view.history.map((entry) => entry.text).join("\n");

test("a decision made in Claude Code opens the next Codex thread, unasked", { timeout: 180_000 }, async () => {
  const { sims } = world;
  const user = userOfBoth({ routes: { notes: MODELS.chat }, memory: { notes: { idleMs: 200 } } });
  await user.throughline(["memory", "on"]);
  sims.chat.script = notesModel;
  sims.messages.script = sims.responses.script = () => "Fine.";
  expect(await user.claude(["Hello.\nDecided database: Postgres."])).toMatchObject({ code: 0 });
  const listed = async () => (await user.throughline(["memory", "list"])).stdout;
  await expect.poll(listed, { timeout: 60_000 }).toContain("database is Postgres");
  await user.throughline(["stop"]);

  const before = sims.responses.requests.length;
  expect(await user.codex(["Add a table."])).toMatchObject({ code: 0 });
  const first = sims.responses.requests.slice(before).find((request) => request.view);
  expect(textsOf(first)).toMatch(/"topic":"decision","by":"user","text":"database is Postgres".*Add a table\./s);
});

test("a task goes from Claude Code to Codex and back, each time at a limit", { timeout: 180_000 }, async () => {
  const { sims } = world;
  const user = userOfBoth({ memory: { enabled: true } });
  /** Writes one file, and has no quota left to hear the result. */
  const writesThenStops = (file) => (view) => {
    if (view.tools.length === 0) return "A title";
    if (view.results.length > 0 || view.userText.includes("in cents")) return { fault: "quota" };
    return { calls: [editFile(file)(view)[0]()] };
  };
  const handOff = (request) => /<hand-off>.*<\/hand-off>/s.exec(textsOf(request))?.[0];

  sims.messages.script = writesThenStops(join(user.work, "cart.ts"));
  expect((await user.claude(["Build the cart."])).code).not.toBe(0);
  expect((await user.claude(["No, in cents.", "--continue"])).code).not.toBe(0);

  sims.responses.script = (view) =>
    view.results.length > 0 ? { fault: "quota" } : { calls: [editFile("tax.ts")(view)[0]()] };
  const codex = await user.codex(["Go on."], ["--from", "last"]);
  expect(codex.stderr).toContain('("Build the cart.")');
  expect(handOff(lastRequest(sims.responses))).toMatch(
    /task:.*Build the cart\..*after that:.*in cents.*"changed":"[^"]*cart\.ts"/s,
  );

  sims.gemini.script = () => "Done.";
  const claude = await user.throughline(["run", "claude", "-m", MODELS.gemini, "--from", "last", "--", "-p", "Go on."]);
  expect(claude, claude.output).toMatchObject({ code: 0 });
  expect(handOff(lastRequest(sims.gemini))).toMatch(
    /task:.*Build the cart\..*in cents.*"tax\.ts".*cart\.ts.*"tool_result".*tax\.ts/s,
  );
});
