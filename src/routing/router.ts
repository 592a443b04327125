import { routesFor } from "../config/projects.ts";
import type { Config, ProviderConfig } from "../config/schema.ts";
import type { Usage } from "../conversation/events.ts";
import { invalidRequest } from "../conversation/failure.ts";
import { costOf } from "../providers/catalogue.ts";
import { type Account, clientCredential } from "../providers/credentials.ts";
import { loginNeeded } from "../providers/logins.ts";
import type { Connections } from "../providers/send.ts";
import type { Target } from "../providers/target.ts";
import { Targets } from "../providers/targets.ts";
import type { PoolRecords } from "../store/records/accounts.ts";
import { Rotation } from "./combos.ts";
import { clientAccount, forwardingObstacle, providerObstacle, type SpentToday } from "./eligibility.ts";
import type { Obstacle } from "./exhaustion.ts";
import { heldChoices, mayReturn, pinnedRoute, pinOf } from "./moves.ts";
import { configuredRoute, modelsOf, type NameQuery, namedRoute, nameOf, type Resolved, resolveName } from "./names.ts";
import { notPermitted, type Permitted, permitted } from "./permit.ts";
import { type Option, Plan, type PlanContext, type Skip } from "./plan.ts";
import { forwardsLogin, loginsOf } from "./pools.ts";
import type { Job, Permit, RouteQuery } from "./query.ts";

export interface RouterContext extends PlanContext, Connections {
  readonly salt: string;
  readonly spentToday: SpentToday;
  listed(config: Config): Iterable<string>;
}

export type JobQuery = Omit<RouteQuery, "model" | "role" | "affinity" | "estimateTokens">;

type NameCheck = Pick<RouteQuery, "model" | "protocol" | "role" | "headers" | "allowedModels" | "project">;

/** What is left of the route that a request has taken. */
type Choice = Permitted & Pick<Resolved, "by">;

/** Turns a model's name into a plan, under one config. */
export class Router {
  readonly #config: Config;
  readonly #context: RouterContext;
  readonly #targets: Targets;
  readonly #rotation = new Rotation();
  /** A title that is asked for beside each new thread must not use up every other turn of a round-robin. */
  readonly #sideRotation = new Rotation();

  constructor(config: Config, context: RouterContext) {
    this.#config = config;
    this.#context = context;
    this.#targets = new Targets(config, context);
  }

  /** Refuses a request before it joins a thread, unless a route could still lead it elsewhere: that depends on its project. */
  checkEarly(query: NameCheck): void {
    const mayBeRouted =
      this.#config.projects.some(({ routes }) => Object.keys(routes).length > 0) ||
      (query.role !== "main" && this.#config.routes[query.role] !== undefined);
    if (!mayBeRouted) this.check(query);
  }

  /** Throws the failure that `plan` would for a name that is unknown, or that the key may not use. It touches nothing. */
  check(query: NameCheck): void {
    const check = (forwards: NameQuery["forwards"]) => {
      const choice = this.#choice(query, resolveName(this.#config, this.#nameQuery(query, forwards)));
      if (choice.route === undefined) throw notPermitted(query.model, choice);
    };
    // Only the store knows whether a provider has accounts. A name that works either way is left for `plan`.
    try {
      check(({ auth }) => auth === "forward");
    } catch {
      check(({ auth }) => auth === "forward" || auth === "accounts");
    }
  }

  /** The plan for a client's request. If nothing is allowed, the plan is empty, and its failure names the rule. */
  async plan(query: RouteQuery): Promise<Plan> {
    const records = await this.#context.pools.read();
    const named = this.#nameQuery(query, (provider) => forwardsLogin(provider, records));
    return this.#planRoute(this.#pinned(query, await this.#choose(query, named)), query, records);
  }

  /** The plan for a job. Undefined if the user has named no model for it, or none that this content may go to. */
  async planJob(job: Job, asker: JobQuery): Promise<Plan | undefined> {
    const name = routesFor(this.#config, asker.project)[job];
    const choice = name === undefined ? undefined : this.#choiceNamed(asker, name);
    if (name === undefined || choice?.route === undefined) return undefined;
    const query = { ...asker, model: name, role: "side", affinity: {}, estimateTokens: () => 0 } as const;
    return this.#planRoute(choice, query, await this.#context.pools.read());
  }

  /** The route for the request's role if that is allowed, else the model that it names, else the one that its thread is on. */
  async #choose(query: RouteQuery, named: NameQuery): Promise<Choice> {
    const configured = query.role === "main" ? undefined : configuredRoute(this.#config, named, query.role);
    if (configured === undefined) return this.#choice(query, resolveName(this.#config, named));
    const routed = this.#choice(query, configured);
    if (routed.route !== undefined) return routed;
    let own: Choice | undefined;
    try {
      own = this.#choice(query, resolveName(this.#config, named));
    } catch {
      // With the route set, a client may name a model that nothing here serves.
    }
    const threadModel = own?.route === undefined ? await query.threadModel?.() : undefined;
    const fallback = threadModel === undefined ? own : this.#choiceNamed(query, threadModel);
    return { route: fallback?.route, by: fallback?.by, barred: [...routed.barred, ...(fallback?.barred ?? [])] };
  }

  /** Going back to what the client asks for could send the conversation where its user has moved it away from. */
  #pinned(query: RouteQuery, asked: Choice): Choice {
    const pin = pinOf(query);
    if (pin === undefined) return asked;
    const moved = this.#choiceNamed(query, pin.model);
    if (moved?.route !== undefined) return { ...moved, route: pinnedRoute(pin, moved.route, asked.route) };
    const cause = moved ? notPermitted(pin.model, moved).message : "The config no longer has it.";
    throw invalidRequest(
      `This thread was moved to ${pin.model}. ${cause} Run \`throughline threads move ${query.thread} --undo\`.`,
    );
  }

  #choice(permit: Permit, { name, route, by }: Resolved): Choice {
    return { ...permitted(this.#config, permit, name, route), by };
  }

  #choiceNamed(permit: Permit, name: string): Choice | undefined {
    const route = namedRoute(this.#config, name);
    return route && this.#choice(permit, { name, route });
  }

  async #planRoute(choice: Choice, query: RouteQuery, records: PoolRecords): Promise<Plan> {
    const { route, by, barred } = choice;
    const skips = barred.map(
      ({ target, limit }): Skip => ({ target, reason: limit.rule ? "project" : "key", place: -1 }),
    );
    if (route === undefined) {
      const obstacles = [{ failure: notPermitted(query.model, choice).failure }];
      return new Plan(this.#context, query, { options: [], obstacles, skips }, records);
    }
    const { spentToday, now } = this.#context;
    const credential = clientCredential(query.headers);
    // A client's credential has one recipient, the same on every turn: the first in the config that can take it.
    const recipient = modelsOf(route).find(
      ({ provider }) => forwardsLogin(provider, records) && !forwardingObstacle(provider, query, credential),
    )?.provider;

    const options = new Map<string, Option>();
    const obstacles: Obstacle[] = [];
    const rotation = query.role === "side" ? this.#sideRotation : this.#rotation;
    const candidates = rotation.candidates(route, heldChoices(query), !query.peeks, mayReturn(query));
    for (const [place, candidate] of candidates.entries()) {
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
      if (accounts.length === 0) {
        const until = obstacle?.until;
        skips.push({ target: nameOf(candidate), reason: until === undefined ? "unusable" : "daily_cap", until, place });
        continue;
      }
      const model = await this.#targets.model(provider, candidate.model, query.protocol);
      options.set(nameOf(candidate), { candidate, place, accounts, model });
    }
    const fitting = roomy([...options.values()], query);
    for (const [target, option] of options) {
      if (!fitting.includes(option)) skips.push({ target, reason: "window", place: option.place });
    }
    const home = candidates.find(({ returning }) => !returning);
    return new Plan(this.#context, query, { options: fitting, obstacles, skips, by, home }, records);
  }

  /** In US dollars. Undefined if the price is unknown. */
  async cost(target: Target, usage: Usage): Promise<number | undefined> {
    const provider = this.#config.providers.get(target.issuer.provider);
    const terms = { subscription: this.#targets.isOnPlan(target), now: this.#context.now() };
    return provider && costOf(provider, target.issuer.model, usage, terms);
  }

  #nameQuery({ model, protocol, allowedModels, project, headers }: NameCheck, forwards: NameQuery["forwards"]) {
    const listed = () => this.#context.listed(this.#config);
    return { model, protocol, allowedModels, project, credential: clientCredential(headers), forwards, listed };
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
