import type { Config } from "../config/schema.ts";
import { mintToken } from "../conversation/tokens.ts";
import type { Plan } from "../routing/plan.ts";
import type { Job } from "../routing/query.ts";
import type { JobQuery, Router } from "../routing/router.ts";
import type { Store } from "../store/store.ts";
import { type CallOptions, newBudget } from "./call.ts";
import { OpenRecord, type TurnObserver } from "./open-record.ts";

/** What `askModel` or `callModel` needs for one job. */
export interface JobCall {
  readonly plan: Plan;
  readonly calls: CallOptions;
}

/** Gets a job ready inside a turn. Undefined if the job has no model that this turn's content may go to. */
export type Lend = (job: Job) => Promise<JobCall | undefined>;

/** A lent call is an attempt in the turn's record, under its own purpose and with a budget of its own. */
export function lender(router: Router, config: Config, query: JobQuery, calls: CallOptions): Lend {
  return async (job) => {
    const plan = await router.planJob(job, query);
    return plan && { plan, calls: { ...calls, budget: newBudget(config.limits), purpose: job } };
  };
}

/** Where the content of a job outside any turn comes from. */
export interface Source {
  readonly tenant: string;
  readonly project: string | null;
  readonly thread?: string;
}

export interface Jobs {
  /**
   * Runs a job outside any turn, with a record of its own and never on a client's login. It resolves to undefined, and
   * `work` does not run, if the job has no model that the source's content may go to.
   */
  run<Result>(
    job: Job,
    source: Source,
    signal: AbortSignal,
    work: (call: JobCall) => Promise<Result>,
  ): Promise<Result | undefined>;
  /** The plan that `run` would have, for an estimate. */
  plan(job: Job, source: Source): Promise<Plan | undefined>;
}

export interface JobsOptions {
  readonly store: Store;
  current(): { readonly config: Config; readonly router: Router };
  readonly observer: TurnObserver;
  readonly now: () => number;
}

export function createJobs({ store, current, observer, now }: JobsOptions): Jobs {
  const planFor = (job: Job, { project, thread = mintToken() }: Source) =>
    current().router.planJob(job, { project, thread, headers: {} });
  return {
    plan: planFor,
    async run(job, source, signal, work) {
      const { tenant, project, thread } = source;
      const { config, router } = current();
      const id = mintToken();
      const plan = await planFor(job, source);
      if (plan === undefined) return undefined;
      const epoch = thread === undefined ? undefined : (await store.getThread({ tenant, thread }))?.epoch;
      const record = new OpenRecord({ id, tenant, purpose: job, model: plan.model }, observer, now);
      Object.assign(record.fields, { thread: epoch && thread, epoch, project: project ?? undefined });
      const origin = { thread: thread ?? id, turn: id };
      try {
        const result = await work({ plan, calls: { signal, budget: newBudget(config.limits), record, origin } });
        await record.close(router);
        return result;
      } catch (error) {
        await record.close(router, error);
        throw error;
      }
    },
  };
}
