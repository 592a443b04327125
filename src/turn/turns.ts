import type { Config } from "../config/schema.ts";
import type { History } from "../continuity/keys.ts";
import { openingTexts, THREAD_HEADER } from "../continuity/thread-id.ts";
import { type Joined, Threads } from "../continuity/threads.ts";
import { FailureError, type FailureKind, failureOf } from "../conversation/failure.ts";
import { Steering } from "../inbox/steering.ts";
import { withoutBoilerplate } from "../memory/boilerplate.ts";
import { redactSecrets } from "../memory/redact.ts";
import { estimateTokens } from "../protocols/estimate.ts";
import type { RouteQuery, Router } from "../routing/plan.ts";
import type { Store } from "../store/store.ts";
import { untilAborted } from "./abort.ts";
import { countTokens } from "./count-tokens.ts";
import { Outlet } from "./outlet.ts";
import type { TurnInput, TurnObserver, Turns } from "./ports.ts";
import { Recorder } from "./recorder.ts";
import { Turn } from "./turn.ts";

const TITLE_LENGTH = 200;
/** Redaction must see a secret whole, so it gets more than the title will hold. */
const REDACTED_LENGTH = 8_000;
/** After these an agent waits for its user. */
const FINAL_FAILURES = new Set<FailureKind>([
  "cancelled",
  "invalid_request",
  "unauthenticated",
  "forbidden",
  "quota_exhausted",
]);

export interface TurnsOptions {
  readonly store: Store;
  current(): { readonly config: Config; readonly router: Router };
  readonly observer: TurnObserver;
  readonly now: () => number;
}

export function createTurns({ store, current, observer, now }: TurnsOptions): Turns {
  const threads = new Threads(store, now);

  /** Finds the thread, plans the targets, and runs the turn. */
  async function answer(input: TurnInput, { config, router }: ReturnType<typeof current>, parts: Parts): Promise<void> {
    const { caller, client } = input;
    const { outlet, recorder, controller } = parts;
    const { signal } = controller;
    const query = {
      ...caller,
      model: client.model,
      protocol: client.protocol,
      role: roleOf(input),
      loginAccount: client.hints.account,
    };
    router.check(query);

    const arrival = {
      tenant: caller.tenant,
      headers: caller.headers,
      client,
      signal,
      isLocal: caller.keyId === undefined,
      recall: config.memory.enabled,
      title: titleOf,
    };
    const joined = await untilAborted(threads.join(arrival), signal);
    const { id: thread, epoch, affinity, project } = joined.transaction.state.record;
    outlet.headers[THREAD_HEADER] = thread;
    Object.assign(recorder.record, { thread, epoch, run: joined.run, project: project ?? undefined });
    parts.joined = joined;

    const plan = await router.plan({
      ...query,
      thread,
      affinity,
      estimateTokens: () => estimateTokens(client.request),
    });
    const steering = new Steering(joined, store);
    const context = { ...joined, input, config, store, recorder, signal, now };
    await new Turn(context, { plan, outlet, steering, abort: (reason) => controller.abort(reason) }).run();
  }

  async function run(input: TurnInput): Promise<void> {
    const settings = current();
    const { timeouts } = settings.config;
    const recorder = new Recorder(input, observer, now);
    const outlet = new Outlet(input, timeouts, now());
    const controller = new AbortController();
    const leave = () =>
      controller.abort(new FailureError({ kind: "cancelled", message: "The request was cancelled." }));
    const message = `The turn took longer than ${timeouts.turnMs} ms (timeouts.turnMs).`;
    const deadline = setTimeout(
      () => controller.abort(new FailureError({ kind: "timeout", message })),
      timeouts.turnMs,
    );
    if (input.signal.aborted) leave();
    input.signal.addEventListener("abort", leave);

    const parts: Parts = { outlet, recorder, controller };
    let error: unknown;
    try {
      await answer(input, settings, parts);
    } catch (thrown) {
      error = thrown;
      outlet.fail(failureOf(error));
    } finally {
      clearTimeout(deadline);
      input.signal.removeEventListener("abort", leave);
    }
    const failure = error === undefined ? undefined : failureOf(error);
    if (failure !== undefined && FINAL_FAILURES.has(failure.kind)) await endRun(parts.joined);
    await recorder.finish(settings.router, failure, error instanceof FailureError ? undefined : error);
  }

  return { run, countTokens: (input) => countTokens(store, current().router, input) };
}

interface Parts {
  readonly outlet: Outlet;
  readonly recorder: Recorder;
  readonly controller: AbortController;
  joined?: Joined;
}

/** Otherwise the thread would pass for running, beside the agent that the user starts next. A retry reopens the run. */
async function endRun(joined: Joined | undefined): Promise<void> {
  if (joined?.run !== undefined) await joined.transaction.commitAlone({ endsRun: joined.run }).catch(() => undefined);
}

function roleOf({ client: { hints } }: TurnInput): RouteQuery["role"] {
  if (hints.purpose === "side") return "side";
  return hints.agent === undefined ? "main" : "subagent";
}

function titleOf(history: History): string | undefined {
  for (const text of openingTexts(history)) {
    const own = withoutBoilerplate(text).trim();
    if (own !== "") return redactSecrets(own.slice(0, REDACTED_LENGTH)).slice(0, TITLE_LENGTH);
  }
  return undefined;
}
