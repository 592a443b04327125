import type { Config } from "../config/schema.ts";
import { FailureError } from "../conversation/failure.ts";
import { mintToken } from "../conversation/tokens.ts";
import type { Plan } from "../routing/plan.ts";
import type { Job } from "../routing/query.ts";
import type { JobQuery, Router } from "../routing/router.ts";
import { patiently } from "../store/patience.ts";
import type { NewLesson } from "../store/records/lessons.ts";
import type { Store } from "../store/store.ts";
import { type CallOptions, newBudget } from "./call.ts";
import { OpenRecord, type TurnObserver } from "./open-record.ts";
import { Mending } from "./repairs/mending.ts";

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
  readonly observer: TurnObserver & { spentToday(by: "key", id: string): Promise<number> };
  readonly now: () => number;
}

export function createJobs({ store, current, observer, now }: JobsOptions): Jobs {
  /** Content stays under the limits of the key that it came with. If that is not known, it is under those of every key. */
  async function limitsOn({ tenant, thread }: Source) {
    const record = thread === undefined ? undefined : await store.getThread({ tenant, thread });
    const keyId = record?.keyId ?? undefined;
    const key = keyId ? await store.getKey(keyId) : undefined;
    const isKnown = keyId === "" || key !== undefined;
    const others = isKnown ? [] : (await store.listKeys()).filter((key) => key.tenant === tenant && !key.revokedAt);
    const alsoAllowed = others.flatMap(({ models }) => (models ? [models] : []));
    return { epoch: record?.epoch, key, permit: { allowedModels: key?.models ?? undefined, alsoAllowed } };
  }

  async function prepare(job: Job, source: Source, router: Router) {
    const { project, thread = mintToken() } = source;
    const limits = await limitsOn(source);
    return { ...limits, plan: await router.planJob(job, { ...limits.permit, project, thread, headers: {} }) };
  }

  return {
    plan: async (job, source) => (await prepare(job, source, current().router)).plan,
    async run(job, source, signal, work) {
      const { tenant, project, thread } = source;
      const { config, router } = current();
      const { plan, key, epoch } = await prepare(job, source, router);
      if (plan === undefined) return undefined;
      if (key && key.dailyCapUsd !== null && (await observer.spentToday("key", key.id)) >= key.dailyCapUsd) {
        const message = `The client key that this thread came with has reached its cap of $${key.dailyCapUsd} a day.`;
        throw new FailureError({ kind: "quota_exhausted", code: "daily_cap", message });
      }
      const id = mintToken();
      const record = new OpenRecord({ id, tenant, keyId: key?.id, purpose: job, model: plan.model }, observer, now);
      Object.assign(record.fields, { thread: epoch && thread, epoch, project: project ?? undefined });
      const origin = { thread: thread ?? id, turn: id };
      const learnt: NewLesson[] = [];
      const lessons = await store.listLessons({ tenant });
      const mending = new Mending(config, { lessons, learn: (found) => learnt.push(...found), beganAt: now() });
      try {
        const result = await work({
          plan,
          calls: { signal, budget: newBudget(config.limits), record, mending, origin },
        });
        if (learnt.length > 0) await patiently(() => store.saveLessons({ tenant, at: now(), lessons: learnt }), signal);
        await record.close(router);
        return result;
      } catch (error) {
        await record.close(router, error);
        throw error;
      }
    },
  };
}
