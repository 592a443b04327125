import type { ModelConfig, ProviderConfig } from "../config/schema.ts";
import { inputTokens, type Usage } from "../conversation/events.ts";
import type { ModelFacts } from "./target.ts";
import { vendorOf } from "./vendors.ts";

type Prices = typeof import("@pydantic/genai-prices");

/** A window this large marks a model that an agent can work with, among embeddings, speech and relics. */
const AGENT_WINDOW = 200_000;

let prices: Promise<Prices> | undefined;

/** A megabyte of data, which a gateway that serves only local models never needs. */
function loadPrices(): Promise<Prices> {
  prices ??= import("@pydantic/genai-prices");
  return prices;
}

export async function modelFacts(provider: ProviderConfig, id: string): Promise<ModelFacts> {
  const { contextWindow, maxOutputTokens, images } = provider.models.get(id) ?? {};
  return { id, contextWindow: contextWindow ?? (await listedWindow(provider, id)), maxOutputTokens, images };
}

/** In US dollars, or undefined if the price is unknown. A plan has no price per token, unless the user gives one. */
export async function costOf(
  provider: ProviderConfig,
  model: string,
  usage: Usage,
  { subscription, now }: { subscription: boolean; now: number },
): Promise<number | undefined> {
  const own = provider.models.get(model)?.price;
  if (own) return costAt(own, usage);
  const providerId = vendorOf(provider).catalogue;
  if (providerId === undefined || subscription) return undefined;
  const counts = {
    input_tokens: inputTokens(usage),
    cache_read_tokens: usage.cacheRead,
    cache_write_tokens: usage.cacheWrite,
    output_tokens: usage.output,
  };
  const { calcPrice } = await loadPrices();
  try {
    return calcPrice(counts, model, { providerId, timestamp: new Date(now) })?.total_price;
  } catch {
    // It refuses counts that contradict each other, as a provider's may.
    return undefined;
  }
}

/** What to offer for a vendor that cannot be asked for its own list. */
export async function cataloguedModels(provider: ProviderConfig): Promise<string[]> {
  const { catalogue, family } = vendorOf(provider);
  if (catalogue === undefined || family === undefined) return [];
  const models = (await loadPrices()).findProvider({ providerId: catalogue })?.models ?? [];
  return models
    .filter((model) => family.test(model.id) && !model.deprecated && (model.context_window ?? 0) >= AGENT_WINDOW)
    .map((model) => model.id);
}

async function listedWindow(provider: ProviderConfig, id: string): Promise<number | undefined> {
  const { catalogue, maxWindow } = vendorOf(provider);
  if (catalogue === undefined) return undefined;
  const listed = (await loadPrices()).calcPrice({}, id, { providerId: catalogue })?.model.context_window;
  return listed === undefined ? undefined : Math.min(listed, maxWindow ?? listed);
}

function costAt(price: NonNullable<ModelConfig["price"]>, usage: Usage): number {
  const { input, output, cacheRead = input, cacheWrite = input } = price;
  const cached = usage.cacheRead * cacheRead + usage.cacheWrite * cacheWrite;
  return (usage.uncached * input + cached + usage.output * output) / 1e6;
}
