import type { ProviderInput } from "../../src/config/schema.ts";
import type { ProviderView } from "../../src/server/api/providers.ts";

/** The gateway has checked its settings, so they have the config's shape. */
export type Provider = Omit<ProviderView, "settings"> & { readonly settings: ProviderInput };

export type ProviderList = { readonly providers: Provider[]; readonly detected: boolean };
