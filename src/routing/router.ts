import type { Config, ProviderConfig } from "../config/schema.ts";
import type { Usage } from "../conversation/events.ts";
import { costOf } from "../providers/catalogue.ts";
import { type Account, type ClientCredential, clientCredential } from "../providers/credentials.ts";
import { loginNeeded } from "../providers/logins.ts";
import type { Connections } from "../providers/send.ts";
import type { Target } from "../providers/target.ts";
import { Targets } from "../providers/targets.ts";
import type { PoolRecords } from "../store/records/accounts.ts";
import { Rotation } from "./combos.ts";
import { clientAccount, forwardingObstacle, providerObstacle, type SpentToday } from "./eligibility.ts";
import type { Obstacle } from "./exhaustion.ts";
import { modelsOf, namedRoute, nameOf, type Route, resolveRoute } from "./names.ts";
import { type Option, Plan, type PlanContext } from "./plan.ts";
import { forwardsLogin, loginsOf } from "./pools.ts";
import type { Job, RouteQuery } from "./query.ts";

export interface RouterContext extends PlanContext, Connections {
  readonly salt: string;
  readonly spentToday: SpentToday;
  listed(config: Config): Iterable<string>;
}

export type JobQuery = Omit<RouteQuery, "model" | "role" | "affinity" | "estimateTokens">;

type NameCheck = Pick<RouteQuery, "model" | "protocol" | "role" | "headers" | "allowedModels">;

/** Turns a model's name into a plan, under one config. */
export class Router {
  readonly #config: Config;
  readonly #context: RouterContext;
  readonly #targets: Targets;
  readonly #rotation = new Rotation();

  constructor(config: Config, context: RouterContext) {
    this.#config = config;
    this.#context = context;
    this.#targets = new Targets(config, context);
  }

  /** Throws the failure that `plan` would for an unknown or forbidden model. It touches nothing. */
  check(query: NameCheck): void {
    const credential = clientCredential(query.headers);
    // Only the store knows whether a provider has accounts. A name that works either way is left for `plan`.
    try {
      this.#resolve(query, credential, ({ auth }) => auth === "forward");
    } catch {
      this.#resolve(query, credential, ({ auth }) => auth === "forward" || auth === "accounts");
    }
  }

  async plan(query: RouteQuery): Promise<Plan> {
    const records = await this.#context.pools.read();
    const credential = clientCredential(query.headers);
    const route = this.#resolve(query, credential, (provider) => forwardsLogin(provider, records));
    return this.#planRoute(route, query, records);
  }

  /** The plan for a job. Undefined if the user has named no model for it, or none that this content may go to. */
  async planJob(job: Job, asker: JobQuery): Promise<Plan | undefined> {
    const model = this.#config.routes[job];
    const route = model === undefined ? undefined : namedRoute(this.#config, model);
    if (model === undefined || route === undefined) return undefined;
    const query = { ...asker, model, role: "side", affinity: {}, estimateTokens: () => 0 } as const;
    return this.#planRoute(route, query, await this.#context.pools.read());
  }

  async #planRoute(route: Route, query: RouteQuery, records: PoolRecords): Promise<Plan> {
    const { spentToday, now } = this.#context;
    const credential = clientCredential(query.headers);
    // A client's credential has one recipient, the same on every turn: the first in the config that can take it.
    const recipient = modelsOf(route).find(
      ({ provider }) => forwardsLogin(provider, records) && !forwardingObstacle(provider, query, credential),
    )?.provider;

    const options = new Map<string, Option>();
    const obstacles: Obstacle[] = [];
    for (const candidate of this.#rotation.candidates(route, query.affinity)) {
      const { provider } = candidate;
      if (options.has(nameOf(candidate))) continue;
      const obstacle = await providerObstacle(provider, spentToday, now());
      let accounts: readonly Account[] = [];
      if (obstacle) obstacles.push(obstacle);
      else if (!forwardsLogin(provider, records)) accounts = this.#signedIn(provider, records, obstacles);
      else if (provider === recipient && credential) accounts = [clientAccount(credential, query, this.#context.salt)];
      else {
        const failure = forwardingObstacle(provider, query, credential);
        if (failure) obstacles.push({ failure });
      }
      if (accounts.length === 0) continue;
      const model = await this.#targets.model(provider, candidate.model, query.protocol);
      options.set(nameOf(candidate), { candidate, accounts, model });
    }
    return new Plan(this.#context, query, roomy([...options.values()], query), obstacles, records);
  }

  /** In US dollars. Undefined if the price is unknown. */
  async cost(target: Target, usage: Usage): Promise<number | undefined> {
    const provider = this.#config.providers.get(target.issuer.provider);
    const terms = { subscription: this.#targets.isOnPlan(target), now: this.#context.now() };
    return provider && costOf(provider, target.issuer.model, usage, terms);
  }

  #resolve(
    { model, role, protocol, allowedModels }: NameCheck,
    credential: ClientCredential | undefined,
    forwards: (provider: ProviderConfig) => boolean,
  ): Route {
    const listed = () => this.#context.listed(this.#config);
    return resolveRoute(this.#config, { model, role, protocol, allowedModels, credential, forwards, listed });
  }

  #signedIn(provider: ProviderConfig, records: PoolRecords, obstacles: Obstacle[]): readonly Account[] {
    const lapsed = provider.auth === "accounts" ? loginsOf(provider, records).filter((login) => login.needsLogin) : [];
    obstacles.push(...lapsed.map((login) => ({ failure: loginNeeded(login).failure })));
    return this.#context.pools
      .accountsOf(provider, records)
      .filter(({ id }) => !lapsed.some((login) => login.id === id));
  }
}

/** The options whose window holds the request. The size is only an estimate, so if none does, the largest is asked. */
function roomy(options: Option[], query: RouteQuery): Option[] {
  const windowOf = ({ model }: Option) => model.contextWindow ?? Number.POSITIVE_INFINITY;
  const largest = Math.max(...options.map(windowOf));
  if (options.every((option) => windowOf(option) === largest)) return options;
  const needed = Math.min(query.estimateTokens(), largest);
  return options.filter((option) => windowOf(option) >= needed);
}
