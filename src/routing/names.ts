import { routesFor } from "../config/projects.ts";
import type { ComboConfig, Config, ProviderConfig } from "../config/schema.ts";
import { FailureError } from "../conversation/failure.ts";
import type { ClientProtocol } from "../conversation/items.ts";
import type { ClientCredential } from "../providers/credentials.ts";
import { vendorOf } from "../providers/vendors.ts";
import { nearNames, nearProvider } from "./near-names.ts";
import type { RequestRoute, RouteQuery } from "./query.ts";

const LONGEST_NAME = 256;

export interface ModelRoute {
  readonly provider: ProviderConfig;
  readonly model: string;
}

export interface ComboRoute {
  readonly combo: string;
  readonly strategy: ComboConfig["strategy"];
  readonly returns?: boolean;
  readonly members: readonly { readonly name: string; readonly weight: number; readonly route: Route }[];
}

export type Route = ModelRoute | ComboRoute;

export interface NameQuery extends Pick<RouteQuery, "model" | "allowedModels" | "project"> {
  /** Absent where no client is asking. */
  readonly protocol?: ClientProtocol;
  readonly credential?: ClientCredential;
  /** Whether a provider has no credential of its own, and takes the client's. */
  forwards(provider: ProviderConfig): boolean;
  /** More names to suggest: those that providers have listed. */
  listed?(): Iterable<string>;
}

/** A route, with the name that led to it. */
export interface Resolved {
  readonly name: string;
  readonly route: Route;
  /** Set if that name is from `routes`, and not the one that the client gave. */
  readonly by?: RequestRoute;
}

/** What a model's name stands for in one request. Throws if nothing. */
export function resolveName(config: Config, query: NameQuery): Resolved {
  const { model } = query;
  if (model.length > LONGEST_NAME || /\p{Cc}/u.test(model)) {
    throw refusal(`A model's name is one line of at most ${LONGEST_NAME} characters.`);
  }
  const route = namedRoute(config, model) ?? ownedRoute(config, query);
  if (route !== undefined) return { name: model, route };
  const fallback = configuredRoute(config, query, "default");
  if (fallback === undefined) throw unknownModel(config, query);
  refuseMistypedProvider(config, model);
  return fallback;
}

/** The route that the config has for this kind of request, if any. */
export function configuredRoute(config: Config, query: NameQuery, by: RequestRoute): Resolved | undefined {
  const name = routesFor(config, query.project)[by];
  const named = name === undefined ? undefined : namedRoute(config, name);
  const route = named && (mayBill(config, query) ? named : narrow(named, ({ provider }) => provider.auth !== "keys"));
  return name === undefined || route === undefined ? undefined : { name, route, by };
}

/** The login rule: only a name that leads to a key by itself may move a plan's request onto a bill. */
function mayBill(config: Config, { model, credential }: NameQuery): boolean {
  if (credential?.login === undefined) return true;
  const named = namedRoute(config, model);
  return named !== undefined && hasKeys(named);
}

/** Whoever types `olama/qwen3` wants that provider, and must not be answered by the default one without a word. */
function refuseMistypedProvider(config: Config, model: string): void {
  const [, typed, rest] = /^([^/\\]+)[/\\](.*)$/.exec(model) ?? [];
  const meant = typed === undefined ? undefined : nearProvider(typed, config.providers.keys());
  if (meant === undefined) return;
  throw refusal(`Unknown model "${model}". Did you mean "${meant}/${rest || "MODEL"}"?`);
}

/** An alias, a combo or `provider/model`. The config has been checked for loops. */
export function namedRoute(config: Config, name: string): Route | undefined {
  const alias = config.aliases.get(name);
  if (alias !== undefined) return namedRoute(config, alias);
  const combo = config.combos.get(name);
  if (combo !== undefined) {
    const members = combo.targets.flatMap(({ model, weight }) => {
      const route = namedRoute(config, model);
      return route ? [{ name: model, weight, route }] : [];
    });
    return { combo: name, strategy: combo.strategy, returns: combo.return, members };
  }
  const slash = name.indexOf("/");
  const provider = slash > 0 ? config.providers.get(name.slice(0, slash)) : undefined;
  return provider && slash < name.length - 1 ? { provider, model: name.slice(slash + 1) } : undefined;
}

/** In the order of the config. */
export function modelsOf(route: Route): ModelRoute[] {
  return "combo" in route ? route.members.flatMap((member) => modelsOf(member.route)) : [route];
}

export function nameOf(route: Route): string {
  return "combo" in route ? route.combo : `${route.provider.name}/${route.model}`;
}

/** A pattern that ends in `*` allows every name that starts as it does. */
export function isAllowed(name: string, patterns: readonly string[]): boolean {
  return patterns.some((pattern) => (pattern.endsWith("*") ? name.startsWith(pattern.slice(0, -1)) : name === pattern));
}

function hasKeys(route: Route): boolean {
  return modelsOf(route).some(({ provider }) => provider.auth === "keys");
}

/** A route with only the models that `keeps` takes. It is given the names through which each was reached. */
export function narrow(
  route: Route,
  keeps: (model: ModelRoute, through: readonly string[]) => boolean,
  through: readonly string[] = [],
): Route | undefined {
  if (!("combo" in route)) return keeps(route, through) ? route : undefined;
  const members = route.members.flatMap((member) => {
    const rest = narrow(member.route, keeps, [...through, route.combo, member.name]);
    return rest ? [{ ...member, route: rest }] : [];
  });
  return members.length > 0 ? { ...route, members } : undefined;
}

function ownersOf(config: Config, model: string): ProviderConfig[] {
  return [...config.providers.values()].filter(
    (provider) => provider.models.has(model) || vendorOf(provider).family?.test(model),
  );
}

function ownedRoute(config: Config, query: NameQuery): ModelRoute | undefined {
  const { model } = query;
  const ranked = ownersOf(config, model)
    .filter((provider) => mayBill(config, query) || provider.auth !== "keys")
    .flatMap((provider) => {
      const rank = rankOf(provider, query);
      return rank === undefined ? [] : [{ provider, rank }];
    })
    .sort((a, b) => a.rank - b.rank);
  const [best, second] = ranked;
  if (best === undefined) return undefined;
  const fallback = routesFor(config, query.project).default !== undefined;
  if (best.rank >= RANK.hopeless && fallback) return undefined;
  if (best.rank !== second?.rank) return { provider: best.provider, model };
  if (fallback) return undefined;
  const choices = ranked.filter(({ rank }) => rank === best.rank).map(({ provider }) => nameOf({ provider, model }));
  throw refusal(`Several providers serve "${model}". Ask for one of: ${choices.join(", ")}.`);
}

/** Who gets a bare name, best first. A hopeless owner is chosen only so that the error can say what it lacks. */
const RANK = { ownLogin: 0, listed: 1, plan: 2, family: 3, ownKey: 4, mismatch: 5, hopeless: 6, hopelessPlan: 7 };

function rankOf(provider: ProviderConfig, { model, protocol, credential, forwards }: NameQuery): number | undefined {
  const vendor = vendorOf(provider);
  const hopeless = vendor.subscription ? RANK.hopelessPlan : RANK.hopeless;
  if (provider.unusable) return hopeless;
  if (!forwards(provider)) {
    if (provider.models.has(model)) return RANK.listed;
    return vendor.subscription ? RANK.plan : RANK.family;
  }
  if (protocol !== undefined && protocol !== vendor.protocol) return undefined;
  if (credential === undefined) return hopeless;
  if (credential.login !== vendor.protocol) return vendor.subscription ? RANK.mismatch : RANK.ownKey;
  // Where a vendor has a backend for its plans, its API does not take their logins.
  return provider.type === "openai" ? RANK.mismatch : RANK.ownLogin;
}

function unknownModel(config: Config, query: NameQuery): FailureError {
  const { model, listed, allowedModels, project } = query;
  const owners = ownersOf(config, model);
  const billed = owners.find((provider) => provider.auth === "keys");
  const onKey = billed ? nameOf({ provider: billed, model }) : routesFor(config, project).default;
  if (!mayBill(config, query) && onKey !== undefined) {
    return refusal(
      `"${model}" would be billed to an API key, but this request came with a login. ` +
        `To use the key, ask for "${onKey}", or make "${model}" an alias of it.`,
    );
  }
  if (owners[0]) {
    const message = `"${model}" needs a key or an account: provider "${owners[0].name}" only forwards the logins of its own clients.`;
    return refusal(message);
  }
  const providers = [...config.providers.values()];
  const rest = model.slice(model.indexOf("/") + 1);
  const named = [...config.combos.keys(), ...config.aliases.keys()];
  const known = [
    ...named,
    ...named.flatMap((name) => modelsOf(namedRoute(config, name) ?? EMPTY).map(nameOf)),
    ...providers.flatMap((provider) => [...provider.models.keys()].map((id) => nameOf({ provider, model: id }))),
    ...(listed?.() ?? []),
    ...(rest === model || rest === "" ? [] : providers.map(({ name }) => `${name}/${rest}`)),
  ];
  const near = nearNames(model, allowedModels ? known.filter((name) => isAllowed(name, allowedModels)) : known);
  const guess = near.length > 0 ? ` Did you mean ${near.map((name) => `"${name}"`).join(" or ")}?` : "";
  const choices =
    providers.length > 0 ? `the providers are: ${[...config.providers.keys()].join(", ")}` : "none is set up";
  return refusal(`Unknown model "${model}".${guess} Write provider/model; ${choices}.`);
}

const EMPTY: ComboRoute = { combo: "", strategy: "failover", members: [] };

function refusal(message: string): FailureError {
  return new FailureError({ kind: "invalid_request", message, code: "model_not_found", param: "model" });
}
