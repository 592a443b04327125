import type { Config } from "../../config/schema.ts";
import { withoutRouting } from "../../continuity/replay.ts";
import type { Usage } from "../../conversation/events.ts";
import { FailureError, type FailureKind } from "../../conversation/failure.ts";
import type { ThreadHints } from "../../conversation/request.ts";
import {
  type CallOptions,
  type Consumer,
  callTarget,
  newBudget,
  type Prepared,
  tryTargets,
  Unsuitable,
} from "../../model/call.ts";
import { type Lend, lender } from "../../model/jobs.ts";
import { OpenRecord } from "../../model/open-record.ts";
import { Mending } from "../../model/repairs/mending.ts";
import { readUsage } from "../../protocols/responses/usage.ts";
import type { Target } from "../../providers/target.ts";
import { readText } from "../../providers/transport.ts";
import { isOfficial } from "../../providers/vendors.ts";
import type { Plan } from "../../routing/plan.ts";
import type { RouteQuery } from "../../routing/query.ts";
import type { Router } from "../../routing/router.ts";
import type { Purpose } from "../../store/records/turn.ts";
import { withDeadline } from "../../turn/abort.ts";
import { lookUpThread } from "../../turn/filing.ts";
import type { Caller } from "../../turn/ports.ts";
import type { TurnsOptions } from "../../turn/turn.ts";
import type { Headers } from "../../wire/headers.ts";
import type { Json } from "../../wire/json.ts";
import { asFields, parseJson } from "../../wire/unknown.ts";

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
  const { tenant, keyId } = caller;
  const opening = { id, tenant, keyId, protocol: "responses", model, purpose: relayed.purpose } as const;
  const record = new OpenRecord(opening, options.observer, options.now);
  const { controller, release } = withDeadline(input.signal, config.timeouts.turnMs);
  let error: unknown;
  try {
    const { id: thread = id, record: known, project } = await lookUpThread(options.store, config, caller, hints);
    Object.assign(record.fields, { thread: known?.id, epoch: known?.epoch, project: project ?? undefined });
    const query: RouteQuery = {
      ...{ ...caller, thread, project, model, protocol: "responses", affinity: known?.affinity ?? {} },
      role: hints.agent === undefined ? "main" : "subagent",
      estimateTokens: () => 0,
    };
    const calls: CallOptions = {
      signal: controller.signal,
      // A picture that may have been drawn is not paid for twice.
      budget: { ...newBudget(config.limits), mayResend: false },
      record,
      mending: new Mending(config, { lessons: [], learn: () => {}, beganAt: options.now() }),
      origin: { clientProtocol: "responses", thread, turn: id },
    };
    return await answer({ ...input, relayed, config, router, query, pin: known?.pin, calls });
  } catch (thrown) {
    error = thrown;
    throw thrown;
  } finally {
    release();
    await record.close(router, error);
  }
}

/** A relayed request that is under way. */
interface Relaying extends RelayInput {
  readonly relayed: RelayedPath;
  readonly config: Config;
  readonly router: Router;
  readonly query: RouteQuery;
  /** Set if the thread has been moved by hand. */
  readonly pin: RouteQuery["pin"];
  readonly calls: CallOptions;
}

async function answer(relaying: Relaying): Promise<string> {
  const { relayed, body, caller, config, router, query, calls } = relaying;
  try {
    return await sendOn(await planOf(relaying), relaying);
  } catch (error) {
    // The client must hear that its login has lapsed, in order to refresh it.
    if (!(error instanceof FailureError) || error.failure.kind === "unauthenticated" || calls.signal.aborted)
      throw error;
    const substitute = await relayed.substitute?.(body, lender(router, config, query, calls), caller.headers);
    if (substitute === undefined) throw error;
    return substitute;
  }
}

/** The thread's own plan or, for a model of the body's own, that model's at the thread's provider. */
async function planOf(relaying: Relaying): Promise<Plan> {
  const { relayed, body, model, config, router, query, pin } = relaying;
  const own = body.need("model").string();
  const plan = await router.plan({ ...query, pin });
  if (!relayed.ownModel || own === model) return plan;
  let hasTarget = false;
  for (let target = await plan.next(); target !== undefined; target = await plan.next()) {
    if (isOpenAI(config, target))
      return router.plan({ ...query, model: `${target.issuer.provider}/${own}`, role: "main" });
    hasTarget = true;
  }
  throw hasTarget ? lacking(relaying) : new FailureError(plan.exhausted(undefined));
}

/** A Responses server with no preset is taken for OpenAI, or for a proxy to it. */
function isOpenAI({ providers }: Config, { issuer, native }: Target): boolean {
  const provider = providers.get(issuer.provider);
  if (native || provider === undefined) return native;
  return issuer.protocol === "responses" ? !provider.preset : provider.type === "chat" && isOfficial(provider);
}

async function sendOn(plan: Plan, relaying: Relaying): Promise<string> {
  const { relayed, body, caller, config, calls } = relaying;
  let refusal = lacking(relaying);
  const attempt = async (target: Target, cause: CallOptions["cause"]) => {
    if (!isOpenAI(config, target)) throw refusal;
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
      // A 404 for the path says less than our own words do. One for the image model has a code.
      if (error.failure.kind !== "not_found" || error.failure.code) refusal = new Unsuitable(error.failure);
      throw refusal;
    }
  };
  return (await tryTargets(plan, attempt, {}, calls)).text;
}

/** A 400, which Codex does not retry, and shows to the model as the tool's result. */
function lacking({ relayed, model }: Relaying): Unsuitable {
  const message =
    `${relayed.ability} is not available: it needs an OpenAI or ChatGPT account, and ${model} has none to hand. ` +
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
