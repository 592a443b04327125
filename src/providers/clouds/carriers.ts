import type { ProviderConfig } from "../../config/schema.ts";
import { bedrockCarrier } from "./bedrock.ts";
import type { Carrier } from "./carrier.ts";
import { vertexCarrier } from "./vertex.ts";

const PLAIN: Carrier = {};

/** Foundry and Azure take their vendors' protocols unchanged, as every other provider does. */
export function carrierOf(provider: ProviderConfig, model: string): Carrier {
  if (provider.preset === "bedrock") return bedrockCarrier(provider, model);
  return provider.preset === "vertex" ? vertexCarrier(provider, model) : PLAIN;
}
