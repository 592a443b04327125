import type { ModelDescription } from "../../routing/model-list.ts";
import { type GatewayApi, GatewayRefusal } from "../gateway-client.ts";
import { notify } from "../output.ts";
import type { Agent, ChosenModel, Connection, ListedModel } from "./agent.ts";
import type { Reached } from "./reach.ts";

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

export async function listModels(gateway: GatewayApi): Promise<ListedModel[]> {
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
export async function connect(reached: Reached, agent: Agent, requested?: string): Promise<Connection> {
  const { api: gateway, standing, key, remote } = reached;
  const { providers } = standing;
  if (providers.length === 0) {
    throw new Error(
      remote
        ? "That gateway has no provider for this key."
        : "The gateway has no providers yet. Run `throughline init`.",
    );
  }
  const withholdsLogin = remote !== undefined && !remote.forwardLogin;
  const isOwn = ({ type }: { type: string }) => agent.ownProviderTypes.includes(type);
  // A provider that forwards the login has nothing for an agent whose login is another vendor's, or is withheld.
  const barred = providers.filter((provider) => provider.forwardsLogin && (withholdsLogin || !isOwn(provider)));
  const models = (await listModels(gateway)).filter(({ id }) => !barred.some(({ name }) => id.startsWith(`${name}/`)));
  // The agent's own default is unlikely to be among the names that a key is limited to.
  const ownProviders = providers.filter(
    (one) => isOwn(one) && one.usable && !barred.includes(one) && !standing.allowedModels,
  );

  // A saved name without a provider is one of the agent's own, if those are served at all.
  const saved = agent.savedModel();
  const isOurs = ownProviders.length === 0 || saved?.includes("/") || models.some(({ id }) => id === saved);
  let model = requested
    ? await resolve(gateway, models, requested)
    : await resolveIfKnown(gateway, models, isOurs ? saved : undefined);
  if (!model && ownProviders.length === 0) model = await chooseModel(reached, models, agent);
  const serving = model ? providers.filter(({ name }) => name === model.provider) : ownProviders;
  const needsLogin = serving.length > 0 && serving.every(({ forwardsLogin }) => forwardsLogin);
  if (needsLogin && withholdsLogin && model?.id.includes("/")) {
    throw new Error(
      `${model?.id} needs your own login, which that gateway does not get. Choose another model, or connect with --forward-login.`,
    );
  }
  return {
    url: gateway.url,
    launch: {},
    waits: standing.waitMs > 0,
    isRemote: remote !== undefined,
    withholdsLogin,
    models: model ? withChosen(models, model) : models,
    model,
    needsLogin,
    key,
  };
}

/** The chosen model's window may be more exact than the list's, since a local server has now loaded it. */
function withChosen(models: ListedModel[], chosen: ChosenModel): ListedModel[] {
  const isListed = models.some(({ id }) => id === chosen.id);
  return isListed ? models.map((model) => (model.id === chosen.id ? chosen : model)) : [chosen, ...models];
}

async function resolve(gateway: GatewayApi, models: ListedModel[], id: string): Promise<ChosenModel> {
  const resolution = await gateway.get<ModelDescription>("/api/me/model", { model: id });
  return { name: id, ...models.find((model) => model.id === id), ...resolution, id };
}

async function chooseModel(
  { api: gateway, standing }: Reached,
  models: ListedModel[],
  agent: Agent,
): Promise<ChosenModel> {
  const id = standing.defaultModel ?? models[0]?.id;
  if (!id) throw new Error(`The gateway lists no model for ${agent.title}. Name one: --model provider/model`);
  notify(`Using ${id}. Choose another model with --model.`);
  return resolve(gateway, models, id);
}

/** A saved name may be one that only the agent understands, such as `opus`. */
async function resolveIfKnown(gateway: GatewayApi, models: ListedModel[], id: string | undefined) {
  try {
    return id === undefined ? undefined : await resolve(gateway, models, id);
  } catch (error) {
    if (error instanceof GatewayRefusal && (error.status === 400 || error.status === 403)) return undefined;
    throw error;
  }
}
