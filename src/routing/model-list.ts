import { LRUCache } from "lru-cache";
import { hasRoute } from "../config/projects.ts";
import type { Config, ProviderConfig } from "../config/schema.ts";
import type { Protocol } from "../conversation/items.ts";
import { codexCatalogue } from "../protocols/responses/catalogue.ts";
import { cataloguedModels, modelFacts } from "../providers/catalogue.ts";
import { clientCredential, forwardedCredential, keyAccountId } from "../providers/credentials.ts";
import { endpointOf } from "../providers/endpoints.ts";
import { suitsAgents } from "../providers/facts/agent-models.ts";
import { isLocalServer, LocalServers } from "../providers/facts/local-servers.ts";
import type { Connections } from "../providers/send.ts";
import type { ModelFacts } from "../providers/target.ts";
import { listUpstreamModels, type UpstreamModel } from "../providers/upstream-models.ts";
import { isOfficial, vendorOf } from "../providers/vendors.ts";
import type { PoolRecords } from "../store/records/accounts.ts";
import type { Headers } from "../wire/headers.ts";
import type { Fields } from "../wire/unknown.ts";
import { isAllowed, type ModelRoute, modelsOf, namedRoute, nameOf, type Route, resolveName } from "./names.ts";
import { forwardsLogin, loginsOf, type Pools } from "./pools.ts";

const ASK_MS = 2000;
const FRESH_MS = 10 * 60_000;
const RETRY_MS = 30_000;
/** A hosted model with no more room than this, such as GPT-4, cannot hold an agent's instructions and a task. */
const RELIC_WINDOW = 16_385;

/** What a client must know of a name. The limits are the smallest of all its targets, since a thread may move to any. */
export interface ModelTraits extends Pick<ModelFacts, "contextWindow" | "maxOutputTokens" | "reasoning" | "efforts"> {
  /** False only if an image is sure to go unseen. */
  readonly images: boolean;
}

export interface ListedModel extends ModelTraits {
  /** The name to ask for. */
  readonly id: string;
  readonly displayName?: string;
  /** Absent for a combo or an alias. */
  readonly provider?: string;
  readonly codexEntry?: Fields;
  /** Kept only because Codex's catalogue needs it, and not offered. */
  readonly hidden?: boolean;
}

/** A name's traits, and its first target. */
export interface ModelDescription extends ModelTraits {
  readonly provider: string;
  readonly model: string;
  readonly protocol: Protocol;
  /** Whether Claude Code's auto mode gets verdicts on every target. */
  readonly checksCalls: boolean;
}

export interface ListQuery {
  readonly headers?: Headers;
  readonly allowedModels?: readonly string[];
}

interface Context extends Pick<Connections, "transport" | "logins" | "keySources"> {
  readonly pools: Pools;
  readonly salt: string;
}

/** What clients can ask for. It never waits long for a provider, and does without one that does not answer. */
export class ModelList {
  readonly #context: Context;
  readonly #servers: LocalServers;
  readonly #asked = new LRUCache<string, Promise<UpstreamModel[] | undefined>>({ max: 64, ttl: FRESH_MS });
  readonly #known = new WeakMap<ProviderConfig, readonly UpstreamModel[]>();

  constructor(context: Context) {
    this.#context = context;
    this.#servers = new LocalServers(context.transport);
  }

  /** Combos and aliases come first. */
  async list(config: Config, { headers = {}, allowedModels }: ListQuery): Promise<ListedModel[]> {
    const records = await this.#context.pools.read();
    const providers = [...config.providers.values()].filter((provider) => !provider.unusable);
    const models = await Promise.all(providers.map((provider) => this.#modelsOf(config, provider, records, headers)));
    const named: ListedModel[] = [];
    for (const id of [...config.combos.keys(), ...config.aliases.keys()]) {
      const route = namedRoute(config, id);
      if (route) named.push({ id, ...(await this.#traitsOf(config, route)) });
    }
    return [...named, ...models.flat()].filter(({ id }) => !allowedModels || isAllowed(id, allowedModels));
  }

  /** Throws what a turn would for an unknown name. */
  async describe(config: Config, name: string): Promise<ModelDescription> {
    const records = await this.#context.pools.read();
    const forwards = (provider: ProviderConfig) => forwardsLogin(provider, records);
    const { route } = resolveName(config, { model: name, forwards, listed: () => this.names(config) });
    const [first] = modelsOf(route);
    if (first === undefined) throw new Error("A route has no target.");
    // An agent is about to start on it, and must know the window that it will really get.
    await this.#servers.about(first.provider, first.model, { load: true });
    const { protocol } = vendorOf(endpointOf(first.provider, first.model));
    const isClaude = ({ provider, model }: ModelRoute) =>
      model.includes("claude") && vendorOf(endpointOf(provider, model)).protocol === "messages";
    const checksCalls = config.routes.safety !== undefined || modelsOf(route).every(isClaude);
    const traits = await this.#traitsOf(config, route);
    return { provider: first.provider.name, model: first.model, protocol, checksCalls, ...traits };
  }

  /** Those that providers have listed so far. It asks nobody. */
  names(config: Config): string[] {
    return [...config.providers.values()].flatMap(
      (provider) => this.#known.get(provider)?.map(({ id }) => nameOf({ provider, model: id })) ?? [],
    );
  }

  async #modelsOf(config: Config, provider: ProviderConfig, records: PoolRecords, headers: Headers) {
    const upstream = provider.models.size > 0 ? undefined : await this.#ask(provider, records, headers);
    if (upstream) this.#known.set(provider, upstream);
    let models = upstream ?? [...provider.models.keys()].map((id): UpstreamModel => ({ id }));
    if (models.length === 0 && isOfficial(provider)) models = cataloguedModels(provider).map((id) => ({ id }));
    const listed = models.map(async ({ id, displayName, codexEntry, forAgents }): Promise<ListedModel[]> => {
      const route = { provider, model: id };
      const traits = await this.#traitsOf(config, route);
      const isRelic = !isLocalServer(provider) && (traits.contextWindow ?? RELIC_WINDOW + 1) <= RELIC_WINDOW;
      const suits = (forAgents ?? suitsAgents(id)) && (await this.#servers.about(provider, id)).chats !== false;
      // The user's own list is shown whole.
      const hidden = provider.models.size === 0 && (!suits || isRelic);
      if (hidden && codexEntry === undefined) return [];
      return [{ ...traits, id: nameOf(route), provider: provider.name, displayName, codexEntry, hidden }];
    });
    return (await Promise.all(listed)).flat();
  }

  async #ask(provider: ProviderConfig, records: PoolRecords, headers: Headers): Promise<UpstreamModel[] | undefined> {
    const { transport, logins, keySources, salt } = this.#context;
    if (vendorOf(provider).modelsPath === undefined) return undefined;
    const client = forwardsLogin(provider, records) ? clientCredential(headers) : null;
    // A model list has no protocol to tell whose key this is. Only a login says which vendor it is for.
    if (client !== null && (client?.login !== vendorOf(provider).protocol || provider.type === "openai"))
      return undefined;
    const login = provider.auth === "accounts" ? loginsOf(provider, records).find((one) => !one.needsLogin) : undefined;
    const identity = keyAccountId(salt, client?.secret ?? login?.id ?? provider.apiKeys[0] ?? "");
    const key = `${provider.name} ${provider.type} ${provider.baseUrl} ${identity}`;

    const ask = async () => {
      const signal = AbortSignal.timeout(ASK_MS);
      const minted = provider.keySource && (await keySources.credential(provider, provider.keySource, signal));
      const own = login ? await logins.credential(provider, login.id, signal) : (minted ?? provider.apiKeys[0]);
      return listUpstreamModels(transport, provider, client ? forwardedCredential(headers) : own, signal);
    };
    let asked = this.#asked.get(key);
    if (asked === undefined) {
      asked = ask().catch(() => void this.#asked.set(key, Promise.resolve(undefined), { ttl: RETRY_MS }));
      this.#asked.set(key, asked);
    }
    return asked;
  }

  async #traitsOf(config: Config, route: Route): Promise<ModelTraits> {
    const all = await Promise.all(
      modelsOf(route).map(async ({ provider, model }) => {
        const upstream = this.#known.get(provider)?.find(({ id }) => id === model);
        const served = await this.#servers.about(provider, model);
        const contextWindow = served.contextWindow ?? upstream?.contextWindow;
        return modelFacts(provider, model, { ...upstream, ...served, contextWindow });
      }),
    );
    const smallest = (sizes: (number | undefined)[]) =>
      [Math.min(...sizes.map((size) => size ?? Number.POSITIVE_INFINITY))].find(Number.isFinite);
    return {
      contextWindow: smallest(all.map((facts) => facts.contextWindow)),
      maxOutputTokens: smallest(all.map((facts) => facts.maxOutputTokens)),
      images: hasRoute(config, "vision") || all.some((facts) => facts.images !== false),
      // A later target is sent the nearest effort that it has.
      reasoning: all[0]?.reasoning,
      efforts: all[0]?.efforts,
    };
  }
}

/** One body for OpenAI's and Anthropic's SDKs (`data`) and for Codex (`models`). */
export function modelsBody(all: readonly ListedModel[], config: Config, headers: Headers): object {
  // Without ChatGPT's own entries, a signed-in Codex would take another vendor's model for its default. Given no
  // catalogue, it keeps the one that it was built with.
  const expectsOwn =
    clientCredential(headers)?.login === "responses" &&
    [...config.providers.values()].some(({ type }) => type === "chatgpt");
  const lacksOwn = expectsOwn && all.every(({ codexEntry }) => codexEntry === undefined);
  const models = all.filter(({ hidden }) => !hidden);
  return {
    object: "list",
    data: models.map((model) => ({
      id: model.id,
      object: "model",
      type: "model",
      created: 0,
      created_at: new Date(0).toISOString(),
      owned_by: model.provider ?? "throughline",
      display_name: model.displayName ?? model.id,
      context_window: model.contextWindow,
      max_output_tokens: model.maxOutputTokens,
      input_modalities: model.images ? ["text", "image"] : ["text"],
      reasoning: model.reasoning,
      reasoning_efforts: model.efforts,
    })),
    has_more: false,
    first_id: models[0]?.id ?? null,
    last_id: models.at(-1)?.id ?? null,
    models: lacksOwn ? undefined : codexCatalogue(all),
  };
}
