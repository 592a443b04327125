import { PRESETS, type ProviderType } from "../config/presets.ts";
import type { ProviderConfig } from "../config/schema.ts";
import type { ClientProtocol } from "../conversation/items.ts";

const OWN_TYPE: Record<ClientProtocol, ProviderType> = { responses: "openai", messages: "anthropic", chat: "chat" };

/**
 * The provider as one client reaches one of its models: `type` and `baseUrl` are those of the protocol to speak. That is
 * the model's only protocol if it has one, else the client's own, since nothing is then lost in translation.
 */
export function endpointOf(provider: ProviderConfig, model: string, client?: ClientProtocol): ProviderConfig {
  const { preset, models, modelTypes, baseUrls } = provider;
  const forCodex = preset && client === "responses" ? PRESETS[preset].forCodex : undefined;
  const own = forCodex ?? (client && OWN_TYPE[client]);
  const offered = modelTypes ? modelTypes.find(([pattern]) => pattern.test(model))?.[1] : own;
  const type = models.get(model)?.type ?? offered ?? provider.type;
  const baseUrl = baseUrls[type];
  return type === provider.type || baseUrl === undefined ? provider : { ...provider, type, baseUrl };
}
