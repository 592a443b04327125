import type { ConfigInput } from "../../config/schema.ts";
import type { Routing } from "../../routing/routing.ts";
import { defaultScript, type Reply, type SimulatorType, startSimulator, type View } from "../../simulator/index.ts";
import { CHATGPT, CLAUDE, COMBO, GEMINI, GPT, STORIES } from "./stories.ts";

/** Only the demo's own agent offers this tool, so a real client is never asked to run anything. */
export const DEMO_TOOL = "demo_shell";

const RUNS = STORIES.flatMap(({ runs }) => runs);

export interface DemoProviders {
  readonly config: ConfigInput;
  /** Fills the ChatGPT pool. */
  addAccounts(routing: Routing): Promise<void>;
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
  const chatgpt = await start("chatgpt", CHATGPT);
  return {
    config: {
      providers: {
        chatgpt: { type: "chatgpt", baseUrl: chatgpt.baseUrl, tokenUrl: chatgpt.tokenUrl, native: true },
        openai: { type: "openai", baseUrl: openai.baseUrl, apiKey: "simulated-key-1" },
        anthropic: { type: "anthropic", baseUrl: anthropic.baseUrl, apiKey: "simulated-key-2", dailyCapUsd: 20 },
        google: { type: "gemini", baseUrl: google.baseUrl, apiKey: "simulated-key-3" },
      },
      combos: { [COMBO]: { strategy: "failover", targets: [GPT, CLAUDE, GEMINI] } },
      routes: { default: COMBO },
      memory: { enabled: true },
    },
    async addAccounts(routing) {
      for (const id of ["simulated-work", "simulated-personal"]) {
        const { access_token: accessToken, refresh_token: refreshToken } = chatgpt.login(id);
        await routing.addAccount({ provider: "chatgpt", id }, id, { accessToken, refreshToken });
      }
    },
    close: () => Promise.all([openai, anthropic, google, chatgpt].map((simulator) => simulator.close())),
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
