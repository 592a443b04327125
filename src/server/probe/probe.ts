import { PRESETS } from "../../config/presets.ts";
import { FailureError } from "../../conversation/failure.ts";
import { redactSecrets } from "../../memory/redact.ts";
import { chatClient } from "../../protocols/chat/client.ts";
import { messagesClient } from "../../protocols/messages/client.ts";
import { responsesClient } from "../../protocols/responses/client.ts";
import { costOf } from "../../providers/catalogue.ts";
import { endpointOf } from "../../providers/endpoints.ts";
import { isPrepaid } from "../../providers/vendors.ts";
import type { AttemptRecord, TurnRecord } from "../../store/records/turn.ts";
import type { Services } from "../services.ts";
import { CHECKS, type Check, type CheckContext, skipped, type Verdict } from "./checks.ts";
import { Conversation, type Subject } from "./conversation.ts";

const AGENTS = { codex: responsesClient, claude: messagesClient, opencode: chatClient };
export type ProbeAgent = keyof typeof AGENTS;

/** Claude caches no prompt of fewer than 4,096 tokens. A local server caches any, and reads a long one slowly. */
const CACHE_TOKENS = { hosted: 4800, local: 240 };
/** What the checks take, the cache's long prompts aside, if the model thinks a little before each reply. */
const LIKELY = { requests: 10, inputTokens: 4000, outputTokens: 2500 };

export interface ProbeEstimate {
  /** `provider/model`. For a combo, its first target: a failover would hide what is being looked for. */
  readonly target: string;
  readonly requests: number;
  readonly inputTokens: number;
  readonly outputTokens: number;
  /** In US dollars. Null for a plan, and where no price is known. */
  readonly cost: number | null;
  readonly terms?: string;
}

export interface CheckReport extends Verdict, Pick<Check, "name" | "required"> {
  readonly durationMs: number;
  readonly attempts: readonly Omit<AttemptRecord, "account">[];
}

/** It holds no secret: no key, header or account, and of the provider's address only the origin. */
export interface ProbeReport {
  readonly target: string;
  readonly agent: ProbeAgent;
  readonly provider: { readonly type: string; readonly preset?: string; readonly origin: string };
  /** Whether an agent could work with it. */
  readonly works: boolean;
  readonly checks: readonly CheckReport[];
  /** The repairs that it needed, which are now lessons. */
  readonly learnt: readonly string[];
  readonly cost: number | null;
  readonly durationMs: number;
}

export async function estimateProbe(services: Services, name: string): Promise<ProbeEstimate> {
  const { target, provider, model, cacheTokens } = await find(services, name);
  const inputTokens = LIKELY.inputTokens + 2 * cacheTokens;
  const usage = { uncached: inputTokens, cacheRead: 0, cacheWrite: 0, output: LIKELY.outputTokens };
  const subscription = isPrepaid(provider);
  const cost = (await costOf(provider, model, usage, { subscription, now: services.now() })) ?? null;
  return { ...LIKELY, target, inputTokens, cost, terms: provider.preset && PRESETS[provider.preset].terms };
}

export async function runProbe(
  services: Services,
  { model: name, agent, tenant, signal }: { model: string; agent: ProbeAgent; tenant: string; signal: AbortSignal },
): Promise<ProbeReport> {
  const startedAt = services.now();
  const { target, provider, model, cacheTokens } = await find(services, name);
  const subject = { services, tenant, target, signal, codec: AGENTS[agent] };
  const earlier = new Map<string, readonly TurnRecord[]>();
  const checks: CheckReport[] = [];
  for (const check of CHECKS) {
    if (signal.aborted) throw new FailureError({ kind: "cancelled", message: "The probe was cancelled." });
    const isHopeless = checks.some(({ name, outcome }) => name === check.needs && outcome !== "passed");
    const run = isHopeless ? async () => skipped(`It needs the ${check.needs} check to pass.`) : check.run;
    const { report, records } = await runCheck({ ...check, run }, subject, { earlier, cacheTokens });
    earlier.set(check.name, records);
    checks.push(report);
  }

  const { type, preset, baseUrl } = endpointOf(provider, model, subject.codec.protocol);
  const attempts = checks.flatMap((check) => check.attempts);
  const costs = attempts.flatMap(({ cost }) => cost ?? []);
  return {
    target,
    agent,
    provider: { type, preset, origin: baseUrl && new URL(baseUrl).origin },
    works: checks.every(({ required, outcome }) => !required || outcome === "passed"),
    checks,
    learnt: [...new Set(attempts.flatMap(({ failure, repairs = [] }) => (failure ? [] : repairs)))],
    cost: costs.length > 0 ? costs.reduce((sum, cost) => sum + cost) : null,
    durationMs: services.now() - startedAt,
  };
}

async function find(services: Services, name: string) {
  const config = services.config.current();
  const { provider: providerName, model } = await services.routing.describe(config, name);
  const provider = config.providers.get(providerName);
  if (provider === undefined) throw new Error("A model's provider is not in the config.");
  const isLocal = provider.preset !== undefined && PRESETS[provider.preset].kind === "local";
  return {
    target: `${providerName}/${model}`,
    provider,
    model,
    cacheTokens: CACHE_TOKENS[isLocal ? "local" : "hosted"],
  };
}

async function runCheck({ name, required, run }: Check, subject: Subject, context: Omit<CheckContext, "open">) {
  const { services, tenant } = subject;
  const startedAt = services.now();
  const conversations: Conversation[] = [];
  const open: CheckContext["open"] = (setup) => {
    const conversation = new Conversation(subject, setup);
    conversations.push(conversation);
    return conversation;
  };
  const { outcome, detail } = await run({ ...context, open }).catch((error): Verdict => {
    if (!(error instanceof FailureError)) throw error;
    return { outcome: "failed", detail: error.message };
  });
  const durationMs = services.now() - startedAt;
  // The usage stays. The threads would only come between the user and their own latest one.
  await services.observer.flush();
  for (const { thread } of conversations) await services.store.deleteThread({ tenant, thread, at: services.now() });

  const records = conversations.flatMap((conversation) => conversation.records);
  const attempts = records.flatMap((record) => record.attempts).map(({ account: _, ...attempt }) => attempt);
  return { records, report: { name, required, outcome, detail: redactSecrets(detail), durationMs, attempts } };
}
