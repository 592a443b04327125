import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { traces, wholeTask } from "../support/agent-scripts.ts";
import { startGateway } from "../support/gateway.ts";
import { codexOn, pairs, stage } from "./matrix.ts";

const LIMIT = 100_000;

/** Reports a full window after the first step, which makes Codex compact. */
async function fillsTheWindow(view) {
  return { ...((await wholeTask(view)) as object), usage: { input: LIMIT + 1 } };
}

/** Codex's own provider compacts by a trigger item, and a custom one by asking for a summary. */
const cases = [
  ...pairs(2).map(([dialect, type]) => ({ dialect, type, builtIn: true })),
  ...pairs(1)
    .filter(([, type]) => process.env.THROUGHLINE_TEST_FULL === "1" || type === "anthropic")
    .map(([dialect, type]) => ({ dialect, type, builtIn: false })),
];

test.each(cases)(
  "over a WebSocket, Codex runs tools, compacts, asks a sub-agent and resumes: $dialect on $type, built in: $builtIn",
  async ({ dialect, type, builtIn }) => {
    const { sim, config, model } = await stage(dialect, type, wholeTask);
    const gateway = await startGateway(config);
    const overHttp = vi.spyOn(gateway.services.histories, "parse");
    const settings = { model_auto_compact_token_limit: LIMIT };
    const codex = codexOn(gateway, { model, builtIn, webSocket: true, config: settings });
    sim.reply(fillsTheWindow);
    // Codex's request for a summary has no top-level tools, and Claude refuses thinking made with other tools.
    const voidsThinking = type === "anthropic" && !builtIn && dialect !== "lite";
    const known = voidsThinking ? ["droppedReasoning: exec_command (reply 1) came back without its state"] : [];

    const first = await codex.run("Do the whole task.");
    expect(sim.problems).toEqual(known);
    expect(first.code, first.output).toBe(0);
    expect(first.stdout).toContain([traces.finished, traces.commandOutput, traces.subAgentAnswer].join("\n"));
    expect(existsSync(join(codex.work, traces.file))).toBe(true);
    expect(overHttp, "Codex did not fall back to HTTP").not.toHaveBeenCalled();

    await gateway.restart();
    const resumed = await codex.resume("What came of it?");
    expect(sim.problems).toEqual(known);
    expect(resumed.stdout, resumed.output).toContain(traces.subAgentAnswer);
    const { history } = sim.requests.at(-1)!.view!;
    expect(
      history.filter(({ text }) => text.includes("Calls made so far: 1")),
      "the summary",
    ).toHaveLength(1);
    const { threads } = await (await gateway.api("/api/threads")).json();
    expect(threads, "the main thread and the sub-agent's").toHaveLength(2);
  },
);

test("over a WebSocket, Codex still learns how much of its plan is used", async () => {
  const { config, model } = await stage("custom", "chatgpt", () => "Hello.");
  const codex = codexOn(await startGateway(config), { model, builtIn: true });
  await codex.run("Hello.");
  const sessions = join(codex.codexHome, "sessions");
  const log = readdirSync(sessions, { recursive: true, encoding: "utf8" }).find((name) => name.endsWith(".jsonl"));
  expect(readFileSync(join(sessions, log!), "utf8")).toMatch(/"primary":\{"used_percent":1(\.0)?,"window_minutes":300/);
});
