import type { Config } from "../../config/schema.ts";
import type { ModelDescription } from "../../routing/model-list.ts";
import { type GatewayClient, GatewayRefusal } from "../gateway-client.ts";
import { notify } from "../output.ts";
import { readProviders } from "../provider-status.ts";
import { type Agent, type ChosenModel, type Connection, KEY_VARIABLE, type ListedModel } from "./agent.ts";

interface ModelList {
  data: {
    id: string;
    display_name?: string;
    context_window?: number | null;
    max_output_tokens?: number | null;
    input_modalities?: string[];
    reasoning?: boolean;
    reasoning_efforts?: string[];
  }[];
}

export async function listModels(gateway: GatewayClient): Promise<ListedModel[]> {
  const { data } = await gateway.get<ModelList>("/v1/models");
  return data.map((entry) => ({
    id: entry.id,
    name: entry.display_name ?? entry.id,
    contextWindow: entry.context_window ?? undefined,
    maxOutputTokens: entry.max_output_tokens ?? undefined,
    images: entry.input_modalities?.includes("image"),
    reasoning: entry.reasoning,
    efforts: entry.reasoning_efforts,
  }));
}

/** Asks the gateway what it offers, and settles the model: the one requested, else the agent's own, else our first. */
export async function connect(gateway: GatewayClient, agent: Agent, requested?: string): Promise<Connection> {
  const [providers, listed] = await Promise.all([readProviders(gateway), listModels(gateway)]);
  if (providers.length === 0) throw new Error("The gateway has no providers yet. Run `throughline init`.");
  const isOwn = ({ type }: { type: string }) => agent.ownProviderTypes.includes(type);
  // One agent's login is never sent to another's vendor, so such a provider has nothing for this agent.
  const barred = providers.filter((provider) => provider.forwardsLogin && !isOwn(provider));
  const models = listed.filter(({ id }) => !barred.some(({ name }) => id.startsWith(`${name}/`)));
  const ownProviders = providers.filter((provider) => isOwn(provider) && !provider.unusable);

  // A saved name without a provider is one of the agent's own, if those are served at all.
  const saved = agent.savedModel();
  const isOurs = ownProviders.length === 0 || saved?.includes("/") || models.some(({ id }) => id === saved);
  let model = requested
    ? await resolve(gateway, models, requested)
    : await resolveIfKnown(gateway, models, isOurs ? saved : undefined);
  if (!model && ownProviders.length === 0) model = await chooseModel(gateway, models, agent);
  const serving = model ? providers.filter(({ name }) => name === model.provider) : ownProviders;
  return {
    url: gateway.url,
    models: model ? withChosen(models, model) : models,
    model,
    needsLogin: serving.every(({ forwardsLogin }) => forwardsLogin),
    key: process.env[KEY_VARIABLE]?.trim() || undefined,
  };
}

/** The chosen model's window may be more exact than the list's, since a local server has now loaded it. */
function withChosen(models: ListedModel[], chosen: ChosenModel): ListedModel[] {
  const isListed = models.some(({ id }) => id === chosen.id);
  return isListed ? models.map((model) => (model.id === chosen.id ? chosen : model)) : [chosen, ...models];
}

async function resolve(gateway: GatewayClient, models: ListedModel[], id: string): Promise<ChosenModel> {
  const resolution = await gateway.get<ModelDescription>("/api/models/resolve", { model: id });
  return { name: id, ...models.find((model) => model.id === id), ...resolution, id };
}

async function chooseModel(gateway: GatewayClient, models: ListedModel[], agent: Agent): Promise<ChosenModel> {
  const { routes } = await gateway.get<Pick<Config, "routes">>("/api/combos");
  const id = routes.default ?? models[0]?.id;
  if (!id) throw new Error(`The gateway lists no model for ${agent.title}. Name one: --model provider/model`);
  notify(`Using ${id}. Choose another model with --model.`);
  return resolve(gateway, models, id);
}

/** A saved name may be one that only the agent understands, such as `opus`. */
async function resolveIfKnown(gateway: GatewayClient, models: ListedModel[], id: string | undefined) {
  try {
    return id === undefined ? undefined : await resolve(gateway, models, id);
  } catch (error) {
    if (error instanceof GatewayRefusal && error.status === 400) return undefined;
    throw error;
  }
}
