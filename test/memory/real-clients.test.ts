import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createClaude, createCodex } from "../support/clients/index.ts";
import { spawnGateway } from "../support/gateway.ts";
import { MODELS, useWorld } from "../support/world.ts";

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
