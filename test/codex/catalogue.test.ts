import { expect, onTestFinished, test } from "vitest";
import { startProvider } from "../responses/providers.ts";
import { toolLoop, traces } from "../support/agent-scripts.ts";
import { startGateway } from "../support/gateway.ts";
import { codexOn } from "./matrix.ts";

test("Codex takes its catalogue from the list of models", async () => {
  const { sim, provider } = await startProvider("anthropic", { script: toolLoop });
  onTestFinished(() => sim.close());
  const models = { "claude-opus-5-6": { contextWindow: 123_000 }, "claude-of-unknown-size": {} };
  const gateway = await startGateway({ providers: { claude: { ...provider, models } } });
  const options = { model: "claude/claude-opus-5-6", provider: { model_catalog_url: `${gateway.url}/v1/models` } };
  const codex = codexOn(gateway, options);

  const outcome = await codex.run("Run a command, then write a note.");
  expect(outcome.stdout, outcome.output).toContain(traces.finished);
  expect(outcome.stderr).not.toMatch(/metadata .* not found|failed to refresh/);
  expect(sim.requests.at(-1)!.view!.tools.map(({ name }) => name)).toContain("apply_patch");
  expect(sim.problems).toEqual([]);

  const env = { CODEX_HOME: codex.codexHome, GATEWAY_KEY: "test-key" };
  const listed = JSON.parse((await codex.start("codex", ["debug", "models"], { env })).stdout);
  expect(listed.models).toMatchObject([
    { slug: "claude/claude-opus-5-6", context_window: 123_000 },
    { slug: "claude/claude-of-unknown-size" },
  ]);
});
