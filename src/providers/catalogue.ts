import { LRUCache } from "lru-cache";
import type { ProviderConfig } from "../config/schema.ts";
import { inputTokens, type Usage } from "../conversation/events.ts";
import { findRelative, findRow, type Rates, type Row, rowsOf } from "./facts/table.ts";
import type { ModelFacts } from "./target.ts";
import { isPrepaid, vendorOf } from "./vendors.ts";

type Archive = typeof import("@pydantic/genai-prices");

/** What is published about one model. */
interface Listing extends Omit<ModelFacts, "id"> {
  readonly cost?: (usage: Usage, now: number) => number | undefined;
}

const NO_USAGE: Usage = { uncached: 0, cacheRead: 0, cacheWrite: 0, output: 0 };

/** Clients choose model names, so this may not grow with them. */
const listings = new LRUCache<string, Promise<Listing>>({ max: 1024 });
let archive: Promise<Archive> | undefined;

/** The user's own settings, over what the provider has `told` us, over what is published. */
export async function modelFacts(
  provider: ProviderConfig,
  id: string,
  told: Omit<ModelFacts, "id"> = {},
): Promise<ModelFacts> {
  const { cost: _, ...listed } = await listingOf(provider, id);
  const own = provider.models.get(id) ?? {};
  return {
    ...listed,
    id,
    contextWindow: own.contextWindow ?? told.contextWindow ?? windowOf(provider, id, listed),
    maxOutputTokens: own.maxOutputTokens ?? told.maxOutputTokens ?? listed.maxOutputTokens,
    images: own.images ?? told.images ?? listed.images,
    configuredImages: own.images,
    reasoning: told.reasoning ?? listed.reasoning,
  };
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
  return subscription ? undefined : (await listingOf(provider, model)).cost?.(usage, now);
}

/** Whether a spending cap would count this model's turns. */
export async function hasPrice(provider: ProviderConfig, model: string): Promise<boolean> {
  const subscription = isPrepaid(provider);
  return (await costOf(provider, model, NO_USAGE, { subscription, now: Date.now() })) !== undefined;
}

/** What to offer for a vendor that cannot be asked for its own list, later versions first. */
export function cataloguedModels(provider: ProviderConfig): string[] {
  const { catalogue, family } = vendorOf(provider);
  if (catalogue === undefined || family === undefined) return [];
  return rowsOf(provider.type === "chatgpt" ? "chatgpt" : catalogue)
    .map((row) => row.id)
    .filter((id) => family.test(id))
    .reverse();
}

/** A plan's backend gives a model less room than the vendor's API does. */
function windowOf(provider: ProviderConfig, id: string, { contextWindow }: Listing): number | undefined {
  const { maxWindow } = vendorOf(provider);
  if (maxWindow === undefined || contextWindow === undefined) return contextWindow;
  return findRow(provider.type, id)?.contextWindow ?? Math.min(contextWindow, maxWindow);
}

function listingOf(provider: ProviderConfig, id: string): Promise<Listing> {
  const { catalogue } = vendorOf(provider);
  if (catalogue === undefined) return Promise.resolve({});
  const key = `${catalogue} ${id}`;
  const listing = listings.get(key) ?? lookUp(catalogue, id);
  listings.set(key, listing);
  return listing;
}

/** Our table has the current models. The archive has retired ones, embeddings, and resellers' own prices. */
async function lookUp(catalogue: string, id: string): Promise<Listing> {
  const row = findRow(catalogue, id);
  if (row && row.prices.length > 0 && rowsOf(catalogue).includes(row)) return listingFrom(row);
  const archived = await findArchived(catalogue, id);
  if (row) return { ...listingFrom(row), ...(archived && { cost: archived.cost }) };
  const relative = findRelative(catalogue, id);
  if (archived || relative === undefined) return archived ?? {};
  // A successor may see where its relative was blind, or write more. Claiming otherwise would cost the user content.
  const inherited = { maxOutputTokens: undefined, images: relative.images || undefined, inheritedFrom: relative.id };
  return { ...listingFrom(relative), ...inherited };
}

function listingFrom({ id: _, prices, ...facts }: Row): Listing {
  const cost = (usage: Usage) => {
    const rates = prices.findLast(({ above }) => inputTokens(usage) > above);
    return rates && costAt(rates, usage);
  };
  return { ...facts, cost };
}

async function findArchived(providerId: string, id: string): Promise<Listing | undefined> {
  // A megabyte of data, which a gateway that serves only current or local models never needs.
  archive ??= import("@pydantic/genai-prices");
  const { calcPrice } = await archive;
  const model = calcPrice({}, id, { providerId })?.model;
  const cost = (usage: Usage, now: number) => {
    const counts = {
      input_tokens: inputTokens(usage),
      cache_read_tokens: usage.cacheRead,
      cache_write_tokens: usage.cacheWrite,
      output_tokens: usage.output,
    };
    try {
      return calcPrice(counts, id, { providerId, timestamp: new Date(now) })?.total_price;
    } catch {
      // It refuses counts that contradict each other, as a provider's may.
      return undefined;
    }
  };
  return model && { contextWindow: model.context_window, cost };
}

function costAt(rates: Rates, usage: Usage): number {
  const { input, output, cacheRead = input, cacheWrite = input } = rates;
  const cached = usage.cacheRead * cacheRead + usage.cacheWrite * cacheWrite;
  return (usage.uncached * input + cached + usage.output * output) / 1e6;
}
