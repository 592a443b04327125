import { LRUCache } from "lru-cache";
import type { Config, ProviderConfig } from "../config/schema.ts";
import type { Protocol } from "../conversation/items.ts";
import { codexCatalogue } from "../protocols/responses/catalogue.ts";
import { cataloguedModels, modelFacts } from "../providers/catalogue.ts";
import { clientCredential, forwardedCredential, keyAccountId } from "../providers/credentials.ts";
import type { Connections } from "../providers/send.ts";
import { listUpstreamModels, type UpstreamModel } from "../providers/upstream-models.ts";
import { isOfficial, vendorOf } from "../providers/vendors.ts";
import type { PoolRecords } from "../store/records/accounts.ts";
import type { Headers } from "../wire/headers.ts";
import type { Fields } from "../wire/unknown.ts";
import { isAllowed, modelsOf, namedRoute, nameOf, type Route, resolveRoute } from "./names.ts";
import { forwardsLogin, loginsOf, type Pools } from "./pools.ts";

const ASK_MS = 2000;
const FRESH_MS = 10 * 60_000;
const RETRY_MS = 30_000;

export interface ListedModel {
  /** The name to ask for. */
  readonly id: string;
  readonly displayName?: string;
  /** Absent for a combo or an alias. */
  readonly provider?: string;
  readonly contextWindow?: number;
  readonly maxOutputTokens?: number;
  readonly codexEntry?: Fields;
}

/** A name's first target. The limits are the smallest of all its targets, since a thread may move to any. */
export interface ModelDescription {
  readonly provider: string;
  readonly model: string;
  readonly protocol: Protocol;
  readonly contextWindow?: number;
  readonly maxOutputTokens?: number;
}

export interface ListQuery {
  readonly headers?: Headers;
  readonly allowedModels?: readonly string[];
}

interface Context extends Pick<Connections, "transport" | "logins"> {
  readonly pools: Pools;
  readonly salt: string;
}

/** What clients can ask for. It never waits long for a provider, and does without one that does not answer. */
export class ModelList {
  readonly #context: Context;
  readonly #asked = new LRUCache<string, Promise<UpstreamModel[] | undefined>>({ max: 64, ttl: FRESH_MS });
  readonly #known = new WeakMap<ProviderConfig, readonly UpstreamModel[]>();

  constructor(context: Context) {
    this.#context = context;
  }

  /** Combos and aliases come first. */
  async list(config: Config, { headers = {}, allowedModels }: ListQuery): Promise<ListedModel[]> {
    const records = await this.#context.pools.read();
    const providers = [...config.providers.values()].filter((provider) => !provider.unusable);
    const models = await Promise.all(providers.map((provider) => this.#modelsOf(provider, records, headers)));
    const named: ListedModel[] = [];
    for (const id of [...config.combos.keys(), ...config.aliases.keys()]) {
      const route = namedRoute(config, id);
      if (route) named.push({ id, ...(await this.#limitsOf(route)) });
    }
    return [...named, ...models.flat()].filter(({ id }) => !allowedModels || isAllowed(id, allowedModels));
  }

  /** Throws what a turn would for an unknown name. */
  async describe(config: Config, name: string): Promise<ModelDescription> {
    const records = await this.#context.pools.read();
    const forwards = (provider: ProviderConfig) => forwardsLogin(provider, records);
    const route = resolveRoute(config, { model: name, role: "main", forwards, listed: () => this.names(config) });
    const [first] = modelsOf(route);
    if (first === undefined) throw new Error("A route has no target.");
    const { protocol } = vendorOf(first.provider);
    return { provider: first.provider.name, model: first.model, protocol, ...(await this.#limitsOf(route)) };
  }

  /** Those that providers have listed so far. It asks nobody. */
  names(config: Config): string[] {
    return [...config.providers.values()].flatMap(
      (provider) => this.#known.get(provider)?.map(({ id }) => nameOf({ provider, model: id })) ?? [],
    );
  }

  async #modelsOf(provider: ProviderConfig, records: PoolRecords, headers: Headers): Promise<ListedModel[]> {
    const upstream = provider.models.size > 0 ? undefined : await this.#ask(provider, records, headers);
    if (upstream) this.#known.set(provider, upstream);
    let models = upstream ?? [...provider.models.keys()].map((id): UpstreamModel => ({ id }));
    if (models.length === 0 && isOfficial(provider)) models = cataloguedModels(provider).map((id) => ({ id }));
    const listed: ListedModel[] = [];
    for (const model of models) {
      const facts = model.contextWindow ? model : await modelFacts(provider, model.id);
      listed.push({
        ...model,
        id: nameOf({ provider, model: model.id }),
        provider: provider.name,
        contextWindow: facts.contextWindow,
        maxOutputTokens: facts.maxOutputTokens ?? model.maxOutputTokens,
      });
    }
    return listed;
  }

  async #ask(provider: ProviderConfig, records: PoolRecords, headers: Headers): Promise<UpstreamModel[] | undefined> {
    const { transport, logins, salt } = this.#context;
    const client = forwardsLogin(provider, records) ? clientCredential(headers) : null;
    // A model list has no protocol to tell whose key this is. Only a login says which vendor it is for.
    if (client !== null && (client?.login !== vendorOf(provider).protocol || provider.type === "openai"))
      return undefined;
    const login = provider.auth === "accounts" ? loginsOf(provider, records).find((one) => !one.needsLogin) : undefined;
    const identity = keyAccountId(salt, client?.secret ?? login?.id ?? provider.apiKeys[0] ?? "");
    const key = `${provider.name} ${provider.type} ${provider.baseUrl} ${identity}`;

    const ask = async () => {
      const signal = AbortSignal.timeout(ASK_MS);
      const own = login ? await logins.credential(provider, login.id, signal) : provider.apiKeys[0];
      return listUpstreamModels(transport, provider, client ? forwardedCredential(headers) : own, signal);
    };
    let asked = this.#asked.get(key);
    if (asked === undefined) {
      asked = ask().catch(() => void this.#asked.set(key, Promise.resolve(undefined), { ttl: RETRY_MS }));
      this.#asked.set(key, asked);
    }
    return asked;
  }

  async #limitsOf(route: Route): Promise<Pick<ListedModel, "contextWindow" | "maxOutputTokens">> {
    const windows: number[] = [];
    const outputs: number[] = [];
    for (const { provider, model } of modelsOf(route)) {
      const facts = await modelFacts(provider, model);
      const upstream = this.#known.get(provider)?.find(({ id }) => id === model);
      windows.push(upstream?.contextWindow ?? facts.contextWindow ?? Number.POSITIVE_INFINITY);
      outputs.push(facts.maxOutputTokens ?? upstream?.maxOutputTokens ?? Number.POSITIVE_INFINITY);
    }
    const smallest = (sizes: number[]) => [Math.min(...sizes)].find(Number.isFinite);
    return { contextWindow: smallest(windows), maxOutputTokens: smallest(outputs) };
  }
}

/** One body for OpenAI's and Anthropic's SDKs (`data`) and for Codex (`models`). */
export function modelsBody(models: readonly ListedModel[]): object {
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
    })),
    has_more: false,
    first_id: models[0]?.id ?? null,
    last_id: models.at(-1)?.id ?? null,
    models: codexCatalogue(models),
  };
}
