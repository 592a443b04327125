import type { ConfigInput } from "../../config/schema.ts";
import type { Routing } from "../../routing/routing.ts";
import { defaultScript, type Reply, type SimulatorType, startSimulator, type View } from "../../simulator/index.ts";
import { CHATGPT, CLAUDE, CLIENT_WORK, COMBO, GEMINI, GPT, IN_HOUSE, KIMI, PLAN_FIRST, STORIES } from "./stories.ts";

/** Only the demo's own agent offers this tool, so a real client is never asked to run anything. */
export const DEMO_TOOL = "demo_shell";

const CACHE_MS = 5 * 60_000;
/** A refusal that no table of ours foresees, so that the gateway has to repair the request. */
const QUIRK: Reply = {
  fault: {
    type: "raw",
    status: 400,
    body: { error: { message: "Invalid tool schema: the keyword 'minLength' is not supported." } },
  },
};

const RUNS = STORIES.flatMap(({ runs }) => runs);

export interface DemoProviders {
  readonly config: ConfigInput;
  /** Fills the ChatGPT pool. */
  addAccounts(routing: Routing): Promise<void>;
  close(): Promise<unknown>;
}

/** `think` is awaited before each reply to the demo's own agent. */
export async function startDemoProviders(now: () => number, think: () => Promise<void>): Promise<DemoProviders> {
  let lastCallAt = 0;
  async function script(view: View): Promise<Reply> {
    if (!view.tools.some(({ name }) => name === DEMO_TOOL)) return defaultScript(view);
    if (IN_HOUSE.endsWith(view.model) && JSON.stringify(view.tools).includes('"minLength":')) return QUIRK;
    await think();
    // A simulator's cache never expires by itself.
    const usage = now() - lastCallAt > CACHE_MS ? { cacheRead: 0 } : undefined;
    lastCallAt = now();
    return { ...nextStep(view), usage };
  }
  const start = (type: SimulatorType, target: string) =>
    startSimulator({ type, script, keepRequests: 0, models: target.split("/").slice(1) });
  const openai = await start("openai", GPT);
  const anthropic = await start("anthropic", CLAUDE);
  const google = await start("gemini", GEMINI);
  const chatgpt = await start("chatgpt", CHATGPT);
  const kimi = await start("chat", KIMI);
  const inHouse = await start("chat", IN_HOUSE);
  return {
    config: {
      providers: {
        chatgpt: { type: "chatgpt", baseUrl: chatgpt.baseUrl, tokenUrl: chatgpt.tokenUrl, native: true },
        openai: { type: "openai", baseUrl: openai.baseUrl, apiKey: "simulated-key-1" },
        anthropic: { type: "anthropic", baseUrl: anthropic.baseUrl, apiKey: "simulated-key-2", dailyCapUsd: 20 },
        google: { type: "gemini", baseUrl: google.baseUrl, apiKey: "simulated-key-3" },
        kimi: { type: "chat", baseUrl: kimi.baseUrl, apiKey: "simulated-key-4" },
        "in-house": { type: "chat", baseUrl: inHouse.baseUrl },
      },
      combos: {
        [COMBO]: { strategy: "failover", targets: [GPT, CLAUDE, GEMINI] },
        [PLAN_FIRST]: { targets: [KIMI, CLAUDE], return: true },
      },
      projects: { [CLIENT_WORK]: { allow: ["anthropic/*", "in-house/*"], memory: "private" } },
      routes: { default: COMBO },
      memory: { enabled: true, brief: true },
      capture: { enabled: true },
    },
    async addAccounts(routing) {
      for (const id of ["simulated-work", "simulated-personal"]) {
        const { access_token: accessToken, refresh_token: refreshToken } = chatgpt.login(id);
        await routing.addAccount({ provider: "chatgpt", id }, id, { accessToken, refreshToken });
      }
    },
    close: () => Promise.all([openai, anthropic, google, chatgpt, kimi, inHouse].map((simulator) => simulator.close())),
  };
}

function nextStep(view: View): Exclude<Reply, string> {
  // A brief may come first in the same message, and it quotes other prompts.
  const runOf = (text: string) => RUNS.find(({ prompt }) => text.trimEnd().endsWith(prompt));
  const start = view.history.findLastIndex(({ role, text }) => role === "user" && runOf(text));
  const run = runOf(view.history[start]?.text ?? "");
  if (run === undefined) return { text: "Done." };
  const calls = view.history.slice(start).flatMap((entry) => entry.calls);
  if (run.recall && calls.length === 0 && view.tools.some(({ name }) => name === "recall")) {
    return { calls: [{ name: "recall", args: { query: run.recall, limit: 3 } }] };
  }
  const done = calls.filter(({ name }) => name === DEMO_TOOL).length;
  if (run.outage && done > 0 && view.model.startsWith(run.outage.models)) return { fault: run.outage.fault };
  const command = run.commands[done];
  return command === undefined ? { text: run.answer } : { calls: [{ name: DEMO_TOOL, args: { command } }] };
}
