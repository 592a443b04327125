import { withoutRouting } from "../continuity/replay.ts";
import type { Usage } from "../conversation/events.ts";
import { FailureError, type FailureKind } from "../conversation/failure.ts";
import type { ThreadHints } from "../conversation/request.ts";
import {
  type CallOptions,
  type Consumer,
  callTarget,
  newBudget,
  type Prepared,
  tryTargets,
  Unsuitable,
} from "../model/call.ts";
import { type Lend, lender } from "../model/jobs.ts";
import { OpenRecord } from "../model/open-record.ts";
import { Mending } from "../model/repairs/mending.ts";
import { readUsage } from "../protocols/responses/usage.ts";
import type { Target } from "../providers/target.ts";
import { readText } from "../providers/transport.ts";
import { isOfficial } from "../providers/vendors.ts";
import type { Plan } from "../routing/plan.ts";
import type { Purpose } from "../store/records/turn.ts";
import type { Headers } from "../wire/headers.ts";
import type { Json } from "../wire/json.ts";
import { asFields, parseJson } from "../wire/unknown.ts";
import { withDeadline } from "./abort.ts";
import { lookUpThread } from "./filing.ts";
import type { Caller } from "./ports.ts";
import type { TurnsOptions } from "./turn.ts";

/** A path that only OpenAI serves, and that a client calls in the middle of a thread. */
export interface RelayedPath {
  /** After the base URL, both ours and the provider's. */
  readonly path: string;
  readonly purpose: Purpose;
  /** What the model is told is missing, where the thread has no account that serves the path. */
  readonly ability: string;
  /** Whether the body names a model of its own, such as one that draws, and not the thread's. */
  readonly ownModel?: boolean;
  /** The reply's body, made without OpenAI. Undefined if the user has named no model for that. */
  substitute?(body: Json, lend: Lend, headers: Headers): Promise<string | undefined>;
}

export interface RelayInput {
  readonly id: string;
  readonly caller: Caller;
  readonly signal: AbortSignal;
  readonly body: Json;
  readonly hints: ThreadHints;
  /** The thread's, as the client names it. */
  readonly model: string;
}

/** These may be about the one path. Images have a quota of their own, which must not move the thread off its account. */
const PATH_FAILURES = new Set<FailureKind>(["rate_limited", "quota_exhausted", "forbidden", "not_found"]);

/** Sends a request on to the thread's own OpenAI or ChatGPT account. Resolves to the reply's body, or throws a failure. */
export async function relay(options: TurnsOptions, relayed: RelayedPath, input: RelayInput): Promise<string> {
  const { config, router } = options.current();
  const { id, caller, hints, model } = input;
  const { tenant, keyId, headers } = caller;
  const opening = { id, tenant, keyId, protocol: "responses", model, purpose: relayed.purpose } as const;
  const record = new OpenRecord(opening, options.observer, options.now);
  const { controller, release } = withDeadline(input.signal, config.timeouts.turnMs);
  let error: unknown;
  try {
    const { id: named, record: thread, project } = await lookUpThread(options.store, config, caller, hints);
    Object.assign(record.fields, { thread: thread?.id, epoch: thread?.epoch, project: project ?? undefined });
    const role = hints.agent === undefined ? "main" : "subagent";
    const place = { thread: named ?? id, project, affinity: thread?.affinity ?? {}, estimateTokens: () => 0 };
    const query = { ...caller, ...place, model, protocol: "responses", role } as const;
    const origin = { clientProtocol: "responses", thread: query.thread, turn: id } as const;
    // A picture that may have been drawn is not paid for twice.
    const budget = { ...newBudget(config.limits), mayResend: false };
    const mending = new Mending(config, { lessons: [], learn: () => {}, beganAt: 0 });
    const calls = { signal: controller.signal, budget, record, mending, origin };
    const serves = ({ issuer }: Target) => {
      const provider = config.providers.get(issuer.provider);
      return (
        provider !== undefined &&
        (provider.native ||
          (issuer.protocol === "responses" ? !provider.preset : isOfficial(provider) && issuer.protocol === "chat"))
      );
    };
    // The thread may have been moved by hand. A model of the body's own is asked for as it is named.
    const planFor = (name: string) =>
      router.plan(name === model ? { ...query, pin: thread?.pin } : { ...query, model: name, role: "main" });
    try {
      return await sendOn(await planOf(relayed, input, planFor, serves), relayed, input, calls, serves);
    } catch (thrown) {
      const isLacking =
        thrown instanceof FailureError && !controller.signal.aborted && thrown.failure.kind !== "unauthenticated";
      const lend = lender(router, config, query, calls);
      const body = isLacking ? await relayed.substitute?.(input.body, lend, headers) : undefined;
      if (body === undefined) throw thrown;
      return body;
    }
  } catch (thrown) {
    error = thrown;
    throw thrown;
  } finally {
    release();
    await record.close(router, error);
  }
}

/** The thread's own plan or, for a model of the body's own, that model's at the thread's provider. */
async function planOf(
  relayed: RelayedPath,
  { body, model }: RelayInput,
  planFor: (name: string) => Promise<Plan>,
  serves: (target: Target) => boolean,
): Promise<Plan> {
  const plan = await planFor(model);
  const own = body.need("model").string();
  if (!relayed.ownModel || own === model) return plan;
  let hasTarget = false;
  for (let target = await plan.next(); target !== undefined; target = await plan.next()) {
    if (serves(target)) return planFor(`${target.issuer.provider}/${own}`);
    hasTarget = true;
  }
  throw hasTarget ? lacking(relayed, model) : new FailureError(plan.exhausted(undefined));
}

async function sendOn(
  plan: Plan,
  relayed: RelayedPath,
  { body, caller, model }: RelayInput,
  calls: CallOptions,
  serves: (target: Target) => boolean,
): Promise<string> {
  let refusal: Unsuitable | undefined;
  const attempt = async (target: Target, cause: CallOptions["cause"]) => {
    if (!serves(target)) throw refusal ?? lacking(relayed, model);
    const sent: Prepared = {
      request: { system: [], items: [], tools: [], settings: {} },
      encoded: {
        path: relayed.path,
        body: { ...Object.fromEntries(body.members()), model: target.issuer.model },
        unary: true,
        losses: [],
      },
      headers: withoutRouting(caller.headers),
      losses: [],
      decisions: [],
    };
    try {
      return await callTarget(target, sent, wholeBody(calls.budget.replyBytes), { ...calls, cause });
    } catch (error) {
      if (!(error instanceof FailureError && PATH_FAILURES.has(error.failure.kind))) throw error;
      refusal = new Unsuitable(error.failure);
      throw refusal;
    }
  };
  return (await tryTargets(plan, attempt, {}, calls)).text;
}

/** A 400, which Codex does not retry, and shows to the model as the tool's result. */
function lacking({ ability }: RelayedPath, model: string): Unsuitable {
  const message =
    `${ability} is not available: it needs an OpenAI or ChatGPT account, and ${model} has none to hand. ` +
    "Do not try again. Tell the user, if the task needs it.";
  return new Unsuitable({ kind: "invalid_request", code: "not_available", message });
}

function wholeBody(limit: number): Consumer<Prepared, { text: string; usage: Usage | undefined }> {
  return {
    async read({ body }) {
      const text = await readText(body, limit);
      const reply = asFields(parseJson(text));
      if (reply !== undefined) return { text, usage: readUsage(reply.usage) };
      throw new FailureError({
        kind: "malformed_reply",
        message: `The provider's reply is not JSON of at most ${limit} bytes.`,
      });
    },
  };
}
