import { hash } from "node:crypto";
import { LRUCache } from "lru-cache";
import type { Config, ProviderConfig } from "../config/schema.ts";
import type { ClientProtocol, Protocol } from "../conversation/items.ts";
import type { UpstreamCodec } from "../protocols/codec.ts";
import { modelFacts } from "./catalogue.ts";
import { carrierOf } from "./clouds/carriers.ts";
import type { Account } from "./credentials.ts";
import { endpointOf } from "./endpoints.ts";
import { isLocalServer, LocalServers, type ServedModel } from "./facts/local-servers.ts";
import { chatUpstreamFor } from "./quirks/chat.ts";
import { geminiUpstreamFor } from "./quirks/gemini.ts";
import { knownMends } from "./quirks/mends.ts";
import { messagesUpstreamFor } from "./quirks/messages.ts";
import { responsesUpstreamFor } from "./quirks/responses.ts";
import { type Connections, send } from "./send.ts";
import type { QuirkQuery, Target } from "./target.ts";
import { isOfficial, isPrepaid, signsAsAnthropic, vendorOf } from "./vendors.ts";

const CODECS: Record<Protocol, (query: QuirkQuery) => UpstreamCodec> = {
  responses: responsesUpstreamFor,
  messages: messagesUpstreamFor,
  gemini: geminiUpstreamFor,
  chat: chatUpstreamFor,
};

/** Clients choose model names and bring accounts, so neither cache may grow with them. */
const MAX_MODELS = 256;
const MAX_ACCOUNTS = 256;

/** One model of one provider. Its accounts share a codec, and with it all that the codec has memoized. */
export interface Model {
  readonly contextWindow: number | undefined;
  through(account: Account): Target;
}

/** The targets of one config. Asking twice gives the same object, which work per item is memoized by. */
export class Targets {
  readonly #models = new LRUCache<string, Promise<Model>>({ max: MAX_MODELS });
  readonly #onPlan = new WeakSet<Target>();
  readonly #timeouts: Config["timeouts"];
  readonly #connections: Connections;
  readonly #servers: LocalServers;

  constructor(config: Config, connections: Connections) {
    this.#timeouts = config.timeouts;
    this.#connections = connections;
    this.#servers = new LocalServers(connections.transport);
  }

  /** Without a client, a provider of several protocols speaks its first. */
  model(configured: ProviderConfig, id: string, client?: ClientProtocol): Promise<Model> {
    const provider = endpointOf(configured, id, client);
    if (!isLocalServer(provider)) return this.#modelWith(provider, id, {});
    return this.#servers.about(configured, id).then((served) => this.#modelWith(provider, id, served));
  }

  /** A local server that is started again with another window has, in effect, another model. */
  #modelWith(provider: ProviderConfig, id: string, { contextWindow, images }: ServedModel): Promise<Model> {
    const name = `${provider.type} ${contextWindow} ${images} ${provider.name}/${id}`;
    const known = this.#models.get(name);
    if (known) return known;
    const model = this.#create(provider, id, { contextWindow, images });
    this.#models.set(name, model);
    return model;
  }

  /** Whether a subscription pays for it, and not a price per token. */
  isOnPlan(target: Target): boolean {
    return this.#onPlan.has(target);
  }

  async #create(provider: ProviderConfig, id: string, served: ServedModel): Promise<Model> {
    const { name, type, preset, native } = provider;
    const vendor = vendorOf(provider);
    const facts = { ...(await modelFacts(provider, id, served)), id: vendor.spell?.(id) ?? id };
    const signer = signsAsAnthropic(provider) ? ("anthropic" as const) : undefined;
    // A Foundry deployment or a Bedrock profile is a Claude, whatever it is called.
    const official = isOfficial(provider) || signer !== undefined || (preset === "foundry" && type === "anthropic");
    const query = { type, preset, native, official, model: facts };
    const plain = CODECS[vendor.protocol](query);
    const mends = knownMends(vendor.protocol, query);
    const carrier = carrierOf(provider, facts.id);
    const codec = carrier.fit?.(plain) ?? plain;
    const destination = hash("sha256", carrier.baseUrl ?? provider.baseUrl).slice(0, 16);
    const targets = new LRUCache<string, Target>({ max: MAX_ACCOUNTS });
    const { contextWindow } = facts;
    const isPlan = isPrepaid(provider);

    const through = (account: Account): Target => {
      const key = `${account.kind} ${account.id}`;
      const known = targets.get(key);
      if (known) return known;
      const issuer = { provider: name, protocol: vendor.protocol, destination, model: id, account: account.id, signer };
      const endpoint = {
        ...this.#connections,
        timeouts: this.#timeouts,
        provider,
        vendor,
        account,
        issuer,
        codec,
        carrier,
      };
      const target: Target = {
        issuer,
        native,
        codec,
        mends,
        contextWindow,
        send: (request, context) => send(endpoint, request, context),
      };
      if (isPlan || (account.kind === "forwarded" && account.subscription)) this.#onPlan.add(target);
      targets.set(key, target);
      return target;
    };
    return { contextWindow, through };
  }
}
