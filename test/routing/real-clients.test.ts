import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import type { Simulator } from "../../src/simulator/index.ts";
import { agentScript, editFile, runCommand, traces } from "../support/agent-scripts.ts";
import { createClaude, createCodex } from "../support/clients/index.ts";
import { served, takeAccounts, useWorld } from "./world.ts";

const world = useWorld();
const task = agentScript(runCommand(), runCommand("echo again"), editFile());

/** The first account serves one turn and the second the next. Then the provider goes down, and the spare finishes. */
async function failMidway(pool: Simulator, first: string, model: string) {
  const spare = await world.simulate("gemini");
  spare.script = task;
  pool.script = (view) => {
    if (view.account === first) pool.exhaust(first);
    else void pool.requests.at(-1)!.closed.then(() => pool.close());
    return task(view);
  };
  const keys = pool.type === "chatgpt" ? {} : { apiKeys: ["ann", "bob"] };
  await world.configure({
    providers: { [pool.type]: served(pool, keys), spare: served(spare, { apiKey: "key-g" }) },
    combos: { [model]: { targets: [`${pool.type}/${model}`, "spare/gemini-3-pro-preview"] } },
  });
  return spare;
}

test.each([
  ["Codex", "chatgpt", "gpt-5.5", (url: string) => createCodex({ baseUrl: `${url}/v1`, model: "gpt-5.5" })],
  [
    "Claude Code",
    "anthropic",
    "claude-opus-5-6",
    (baseUrl: string) => createClaude({ baseUrl, model: "claude-opus-5-6" }),
  ],
] as const)("%s finishes a task while an account runs out and a provider goes down", async (_, type, model, create) => {
  const pool = await world.simulate(type);
  const spare = await failMidway(pool, "ann", model);
  for (const account of type === "chatgpt" ? ["ann", "bob"] : []) {
    await world.gateway.api("/api/accounts", { body: { provider: type, tokens: pool.login(account) } });
  }
  const client = create(world.gateway.url);
  onTestFinished(client.close);

  const { code, stdout, output } = await client.run("Run the commands, then write the note.");
  expect(code, output).toBe(0);
  expect(stdout).toContain(`${traces.finished}\n${traces.commandOutput}`);
  expect(output).not.toMatch(/reconnecting|retrying/i);
  expect(readFileSync(join(client.work, traces.file), "utf8")).toContain(traces.fileText);
  expect([takeAccounts(pool), takeAccounts(spare)]).toEqual([
    ["ann", "ann", "bob"],
    ["key-g", "key-g"],
  ]);
});
