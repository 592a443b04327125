import { PRESETS, searchPresets } from "../../config/presets.ts";
import { KEY_SOURCES } from "../../routing/status.ts";
import { presetView } from "../../server/api/presets.ts";
import type { ProviderList, ProviderView } from "../../server/api/providers.ts";
import { interview } from "../ask.ts";
import { notify, print, printListing } from "../output.ts";
import { describeCooldowns } from "./accounts.ts";
import type { Api } from "./with-api.ts";

export interface ProviderFlags {
  type?: string;
  preset?: string;
  baseUrl?: string;
  region?: string;
  project?: string;
  profile?: string;
  entra?: boolean;
  keyEnv?: string[];
  askKey?: boolean;
  forward?: boolean;
  models?: string[];
  dailyCap?: number;
  unset?: string[];
}

export async function listProviders(api: Api, { json }: { json?: boolean }): Promise<void> {
  const { providers } = await api<ProviderList>("GET", "/providers");
  printListing(providers, {
    json,
    empty: "There are no providers. Add one with `throughline providers set`.",
    columns: [
      { title: "name", value: (provider) => provider.name },
      { title: "type", value: (provider) => provider.preset ?? provider.type },
      { title: "url", value: (provider) => provider.baseUrl },
      { title: "credentials", value: credentialsOf },
      { title: "today", value: spendOf, align: "right" },
      {
        title: "state",
        value: (provider) => provider.unusable ?? (describeCooldowns(provider.cooldowns) || "ready"),
        fit: "wrap",
      },
    ],
  });
}

export function listPresets(words: string[], { json }: { json?: boolean }): void {
  const presets = searchPresets(words.join(" ")).map((name) => presetView(name, process.env));
  printListing(presets, {
    json,
    empty: "No preset matches. Any other server needs only a --type and a --base-url.",
    columns: [
      { title: "preset", value: ({ name }) => name },
      { title: "provider", value: ({ title }) => title },
      { title: "types", value: ({ types }) => types.join(" ") },
      { title: "key", value: ({ keyVariable }) => keyVariable && `$${keyVariable}` },
      { title: "url", value: ({ baseUrl }) => baseUrl, fit: "minor" },
    ],
  });
}

/** No flag takes a key itself, which would stay in the shell's history and show in the list of processes. */
export async function setProvider(api: Api, name: string, flags: ProviderFlags): Promise<void> {
  if (flags.keyEnv?.some((variable) => !/^[A-Za-z_]\w*$/.test(variable))) {
    throw new Error("--key-env takes the name of a variable, with no $. To give the key itself, use --ask-key.");
  }
  const keys = flags.keyEnv?.map((variable) => `$${variable}`) ?? [];
  if (flags.askKey) keys.push(await interview((asking) => asking.askSecret("API key")));
  const saved = await api<ProviderView>("PUT", pathOf(name), {
    type: flags.type,
    preset: flags.preset,
    baseUrl: flags.baseUrl,
    region: flags.region,
    project: flags.project,
    profile: flags.profile,
    apiKey: keys.length === 1 ? keys[0] : undefined,
    apiKeys: keys.length > 1 ? keys : undefined,
    auth: flags.forward ? "forward" : flags.entra ? "entra" : undefined,
    models: flags.models,
    dailyCapUsd: flags.dailyCap,
    ...Object.fromEntries(flags.unset?.map((key) => [key, null]) ?? []),
  });
  const terms = flags.preset && saved.preset && PRESETS[saved.preset].terms;
  if (terms) notify(terms);
  if (saved.unusable) notify(`It cannot be used yet: ${saved.unusable}.`);
  if (saved.capWarning) notify(saved.capWarning);
  print(`Saved the provider ${name}. Its models are ${name}/MODEL.`);
}

export async function removeProvider(api: Api, name: string): Promise<void> {
  await api("DELETE", pathOf(name));
  print(`Removed the provider ${name}.`);
}

function pathOf(name: string): string {
  return `/providers/${encodeURIComponent(name)}`;
}

function credentialsOf({ forwardsLogin, auth, keySource, accounts }: ProviderView): string {
  if (forwardsLogin) return "the client's";
  if (keySource) return KEY_SOURCES[keySource];
  if (auth === "none") return "none";
  return `${accounts.filter(({ state }) => state === "ready").length} of ${accounts.length} ${auth} ready`;
}

function spendOf({ spentTodayUsd, dailyCapUsd }: ProviderView): string {
  return `$${spentTodayUsd.toFixed(2)}${dailyCapUsd === undefined ? "" : ` of $${dailyCapUsd}`}`;
}
