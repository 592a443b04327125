import type { ConfigInput } from "../../config/schema.ts";
import { defaultScript, type Reply, type SimulatorType, startSimulator, type View } from "../../simulator/index.ts";
import { CLAUDE, COMBO, GEMINI, GPT, LOCAL, STORIES } from "./stories.ts";

/** Only the demo's own agent offers this tool, so a real client is never asked to run anything. */
export const DEMO_TOOL = "demo_shell";

const RUNS = STORIES.flatMap(({ runs }) => runs);

export interface DemoProviders {
  readonly config: ConfigInput;
  close(): Promise<unknown>;
}

/** `think` is awaited before each reply to the demo's own agent. */
export async function startDemoProviders(think: () => Promise<void>): Promise<DemoProviders> {
  async function script(view: View): Promise<Reply> {
    if (!view.tools.some(({ name }) => name === DEMO_TOOL)) return defaultScript(view);
    await think();
    return nextStep(view);
  }
  const start = (type: SimulatorType, target: string) =>
    startSimulator({ type, script, keepRequests: 0, models: target.split("/").slice(1) });
  const openai = await start("openai", GPT);
  const anthropic = await start("anthropic", CLAUDE);
  const google = await start("gemini", GEMINI);
  const local = await start("chat", LOCAL);
  return {
    config: {
      providers: {
        openai: { type: "openai", baseUrl: openai.baseUrl, apiKeys: ["simulated-key-1", "simulated-key-2"] },
        anthropic: { type: "anthropic", baseUrl: anthropic.baseUrl, apiKey: "simulated-key-3", dailyCapUsd: 50 },
        google: { type: "gemini", baseUrl: google.baseUrl, apiKey: "simulated-key-4" },
        local: { type: "chat", baseUrl: local.baseUrl },
      },
      combos: { [COMBO]: { strategy: "failover", targets: [GPT, CLAUDE, GEMINI] } },
      routes: { default: COMBO },
      memory: { enabled: true },
    },
    close: () => Promise.all([openai, anthropic, google, local].map((simulator) => simulator.close())),
  };
}

function nextStep(view: View): Reply {
  const runOf = (text: string) => RUNS.find(({ prompt }) => text.includes(prompt));
  const start = view.history.findLastIndex(({ role, text }) => role === "user" && runOf(text));
  const run = runOf(view.history[start]?.text ?? "");
  if (run === undefined) return "Done.";
  const calls = view.history.slice(start).flatMap((entry) => entry.calls);
  if (run.recall && calls.length === 0 && view.tools.some(({ name }) => name === "recall")) {
    return { calls: [{ name: "recall", args: { query: run.recall, limit: 3 } }] };
  }
  const done = calls.filter(({ name }) => name === DEMO_TOOL).length;
  if (run.outage && done > 0 && view.model.startsWith(run.outage.models)) return { fault: run.outage.fault };
  const command = run.commands[done];
  return command === undefined ? run.answer : { calls: [{ name: DEMO_TOOL, args: { command } }] };
}
