import type { Fault, RecordedRequest, ReplyParts, Simulator, SimulatorOptions, View } from "../src/simulator/index.ts";
import { asksForSummary, startSimulator } from "../src/simulator/index.ts";
import type { Evidence } from "./evidence.ts";
import { type Kind, type Mark, readMarks, replyOfThought, thoughtOf, writeMark } from "./marks.ts";
import { createRandom, type Random } from "./random.ts";

export const ACCOUNTS = ["account-a", "account-b", "account-c"];

const PROVIDERS = {
  openai: { type: "openai" },
  chatgpt: { type: "chatgpt" },
  claude: { type: "anthropic" },
  google: { type: "gemini" },
  deepseek: { type: "chat", flavour: "deepseek" },
  openrouter: { type: "chat", flavour: "openrouter" },
} satisfies Record<string, SimulatorOptions>;

type Name = keyof typeof PROVIDERS;

const TARGETS = [
  "openai/gpt-5.5",
  "openai/gpt-5.4",
  "chatgpt/gpt-5.5",
  "claude/claude-opus-5-6",
  "google/gemini-3-pro-preview",
  "google/gemini-3-flash-preview",
  "deepseek/deepseek-reasoner",
  "openrouter/anthropic/claude-opus-5-6",
];
const COMBOS = {
  failover: { strategy: "failover", targets: [TARGETS[3], TARGETS[2], TARGETS[4]] },
  spread: { strategy: "round-robin", targets: TARGETS },
};
export const MODELS = [...TARGETS, ...Object.keys(COMBOS)];

const FAULT_RATE = 0.06;

export type Providers = Awaited<ReturnType<typeof startProviders>>;

/** The simulators, with a model that records what it is sent, marks what it says, and sometimes fails. */
export async function startProviders(seed: number, evidence: Evidence, onView: (view: View) => void) {
  const random = createRandom(seed, "model");
  /** The marks of each request that a simulator has refused, which its own complaint does not give. */
  const refused = new Map<RecordedRequest, { name: Name; marks: string }>();
  function keepRefused(name: Name): void {
    for (const request of simulators[name].requests) {
      if (request.status !== 400 || request.view !== undefined || refused.has(request)) continue;
      refused.set(request, { name, marks: readMarks(request.raw).map(writeMark).join("") });
    }
  }
  const started = Object.entries(PROVIDERS).map(async ([provider, options]) => {
    const script = (view: View) => {
      onView(view);
      keepRefused(provider as Name);
      return answer(provider, view, evidence, random);
    };
    return [provider, await startSimulator({ ...options, keys: ACCOUNTS, keepRequests: 100, script })];
  });
  const simulators: Record<Name, Simulator> = Object.fromEntries(await Promise.all(started));
  const providers = Object.entries(simulators).map(([name, { type, baseUrl }]) => {
    const own = type === "chatgpt" ? { native: true, tokenUrl: "$TOKEN_URL" } : { apiKeys: ACCOUNTS };
    return [name, { type, baseUrl, preset: type === "chat" ? name : undefined, ...own }];
  });
  return {
    simulators,
    config: { providers: Object.fromEntries(providers), combos: COMBOS },
    close: () => Promise.all(Object.values(simulators).map((simulator) => simulator.close())),
    /** Brings the evidence up to date with what the simulators have issued and objected to. */
    testify() {
      evidence.complaints.length = 0;
      for (const [name, simulator] of Object.entries(simulators)) {
        for (const { kind, value, text } of simulator.issued) {
          if (kind === "reasoning" && replyOfThought(text) >= 0) evidence.values.set(value, replyOfThought(text));
        }
        keepRefused(name as Name);
        const histories = [...refused].filter(([, refusal]) => refusal.name === name).map(([, { marks }]) => marks);
        for (const problem of simulator.problems) {
          if (problem.startsWith("foreignValues")) evidence.complaints.push(`${name}: ${problem}`);
          if (problem.startsWith("refusals"))
            evidence.complaints.push(`${name}: ${problem} ${histories.shift() ?? ""}`);
        }
      }
    },
  };
}

function answer(provider: string, view: View, evidence: Evidence, random: Random): ReplyParts {
  const { account, model, history } = view;
  const marks = readMarks(history.map(({ text, calls }) => text + JSON.stringify(calls)).join("\n"));
  const values = history.flatMap((entry) => entry.state);
  const isSummary = asksForSummary(view);
  const fault = random.chance(FAULT_RATE) ? pickFault(random, provider, values) : undefined;
  const recalled = readMarks(view.results.map((result) => result.text).join("\n"));
  const number = evidence.requests.length;
  const refusedValues = fault === "opaque_value";
  evidence.requests.push({ provider, account, model, marks, recalled, values, isSummary, refusedValues });

  const mark = (kind: Kind) => writeMark({ conversation: marks[0]?.conversation ?? "c0", kind, number });
  const reasoning = thoughtOf(number);
  if (isSummary) return { reasoning, text: `So far: ${mark("summary")}`, fault };
  // It says nothing of the copied conversation, or that would be in the borrower's memory by right.
  if (marks.at(-1)?.kind === "borrowed") return { reasoning, text: "Noted.", fault };
  return { reasoning, ...pickReply(random, view, marks, mark), fault };
}

function pickReply(random: Random, view: View, marks: readonly Mark[], mark: (kind: Kind) => string): ReplyParts {
  const call = { name: "read", args: { path: mark("reply") } };
  const recall = { name: "recall", args: { query: `work ${mark("recall")}`, scope: "all", limit: 3 } };
  const mayRecall = view.tools.some((tool) => tool.name === "recall") && marks.at(-1)?.kind !== "recall";
  if (mayRecall && random.chance(0.06)) return { calls: random.pick([[recall], [recall, call], [call, recall]]) };
  if (random.chance(0.3)) return { text: `Done: ${mark("reply")}` };
  return {
    text: random.chance(0.3) ? `Looking: ${mark("note")}` : undefined,
    calls: random.chance(0.2) ? [call, { name: "ls", args: { path: "." } }] : [call],
    // The pause leaves room for a kill or a disconnect between the last item and the ending.
    items: random.chance(0.2) ? [{ wait: random.below(40) }] : [],
  };
}

function pickFault(random: Random, provider: string, values: readonly string[]): Fault {
  const afterItems = random.below(3);
  const refusable = values.length > 0 && provider !== "deepseek" && provider !== "openrouter";
  return random.pick<Fault>([
    { type: "cut", afterItems },
    { type: "cut", afterItems, clean: true },
    { type: "cut", afterBytes: random.below(2_000) },
    { type: "server_error", afterItems },
    { type: "rate_limit", retryAfterSeconds: 1 },
    { type: "silence", afterItems, ms: 300 },
    { type: "chunks", bytes: 97 },
    "reset",
    "overloaded",
    refusable ? "opaque_value" : "server_error",
  ]);
}
