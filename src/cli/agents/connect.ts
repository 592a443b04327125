import { type GatewayClient, GatewayRefusal } from "../gateway-client.ts";
import { notify } from "../output.ts";
import { type Agent, type ChosenModel, type Connection, KEY_HEADER, KEY_VARIABLE, type ListedModel } from "./agent.ts";

export interface GatewayStatus {
  providers: { name: string; type: string; forwardsLogin: boolean }[];
  gatewayBoundThreads: string[];
}

interface ModelList {
  data: { id: string; display_name?: string; context_window?: number | null; max_output_tokens?: number | null }[];
}

interface Resolution {
  contextWindow?: number | null;
  protocol: string;
}

/** Asks the gateway what it offers, and settles the model: the one requested, else the agent's own, else our first. */
export async function connect(gateway: GatewayClient, agent: Agent, requested?: string): Promise<Connection> {
  const key = process.env[KEY_VARIABLE]?.trim() || undefined;
  const [status, list] = await Promise.all([
    gateway.get<GatewayStatus>("/api/status"),
    gateway.call<ModelList>("GET", "/v1/models", { headers: key ? { [KEY_HEADER]: key } : {} }),
  ]);
  if (status.providers.length === 0) throw new Error("The gateway has no providers yet. Run `throughline init`.");
  const ownProviders = status.providers.filter(({ type }) => agent.ownProviderTypes.includes(type));
  const models = list.data.map((entry) => ({
    id: entry.id,
    name: entry.display_name ?? entry.id,
    contextWindow: entry.context_window ?? undefined,
    maxOutputTokens: entry.max_output_tokens ?? undefined,
  }));

  let model = requested ? await resolve(gateway, models, requested) : await resolveSaved(gateway, models, agent);
  if (!model && ownProviders.length === 0) {
    const [first] = models;
    if (!first) throw new Error("The gateway lists no models. Name one with `--model provider/model`.");
    notify(`Using ${first.id}. Choose another model with --model.`);
    model = await resolve(gateway, models, first.id);
  }
  return {
    url: gateway.url,
    models: model && !models.some(({ id }) => id === model.id) ? [model, ...models] : models,
    model,
    forwardsLogin: ownProviders.some(({ forwardsLogin }) => forwardsLogin),
    key,
  };
}

async function resolve(gateway: GatewayClient, models: ListedModel[], id: string): Promise<ChosenModel> {
  const { contextWindow, protocol } = await gateway.get<Resolution>("/api/models/resolve", { model: id });
  const listed = models.find((model) => model.id === id);
  return { id, name: id, ...listed, contextWindow: contextWindow ?? listed?.contextWindow, protocol };
}

/** A saved name may be one that only the agent understands, such as `opus`. */
async function resolveSaved(gateway: GatewayClient, models: ListedModel[], agent: Agent) {
  const saved = agent.savedModel();
  try {
    return saved === undefined ? undefined : await resolve(gateway, models, saved);
  } catch (error) {
    if (error instanceof GatewayRefusal && error.status === 400) return undefined;
    throw error;
  }
}
