import { parseDocument } from "../../config/document.ts";
import type { Home } from "../../config/home.ts";
import { detectProviders, PRESET_NAMES, PRESETS } from "../../config/presets.ts";
import { variableOf } from "../../config/provider-reader.ts";
import { readFileIfPresent } from "../../config/write-file.ts";
import { asFields, type Fields } from "../../wire/unknown.ts";

/** What the gateway, or a cloud's library, reads from its environment though no config names it. */
const READ_UNNAMED =
  /^((https?|all)_proxy|NODE_EXTRA_CA_CERTS|THROUGHLINE_(ADMIN_TOKEN|SECRET\w*)|AWS_(ACCESS_KEY_ID|PROFILE|BEARER_TOKEN_BEDROCK)|GOOGLE_APPLICATION_CREDENTIALS|AZURE_CLIENT_SECRET)$/i;

/** What a gateway gets from this shell, and would lack as a service. Names only: the values are secrets. */
export function environmentWarnings(home: Home, env: NodeJS.ProcessEnv): string[] {
  const written = asFields(parseDocument(readFileIfPresent(home.configFile) ?? "", home.configFile).value) ?? {};
  const detected = written.providers === undefined ? variablesIn(detectProviders(env)) : [];
  const unnamed = Object.keys(env).filter((name) => env[name] && READ_UNNAMED.test(name));
  const warning = (names: string[], use: string, remedy: string) => {
    const list = [...new Set(names)].map((name) => `$${name}`).join(", ");
    return list ? [`A service does not see your shell's variables, and ${use} ${list}. ${remedy}`] : [];
  };
  const setThem = "Set them for your login session";
  return [
    ...warning(
      [...variablesIn(written), ...presetVariables(written, env)],
      "the config reads",
      `${setThem}, or write the values into ${home.configFile}.`,
    ),
    ...warning(detected, "its providers come from", `${setThem}, or run \`throughline init\` and save the keys.`),
    ...warning(unnamed, "the gateway follows", `${setThem}.`),
  ];
}

/** A preset with no key in the config reads its vendor's variable. */
function presetVariables({ providers }: Fields, env: NodeJS.ProcessEnv): string[] {
  return Object.values(asFields(providers) ?? {}).flatMap((provider) => {
    const { preset, apiKey, apiKeys, apiKeyCommand } = asFields(provider) ?? {};
    const name = PRESET_NAMES.find((known) => known === preset);
    const variable = name && !(apiKey ?? apiKeys ?? apiKeyCommand) ? PRESETS[name].keyVariable : undefined;
    return variable && env[variable] ? variable : [];
  });
}

function variablesIn(value: unknown): string[] {
  if (typeof value === "string") return [variableOf(value.trim()) ?? []].flat();
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(variablesIn) : [];
}
