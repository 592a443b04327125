import { useState } from "preact/hooks";
import { PRESETS } from "../../src/config/presets.ts";
import type { PresetView } from "../../src/server/api/presets.ts";
import { Problem } from "../api.ts";
import { Checkbox, Field, type Fields, Options, Select } from "../components/form.tsx";
import { t } from "../text/index.ts";
import type { Provider } from "./provider.ts";
import { readKeys } from "./typed.ts";

type Credential = keyof typeof t.providers.credentials;

/** As the config file has it. */
export function credentialOf({ settings, masked, auth }: Provider): Credential {
  if (masked.hasKeyCommand) return "command";
  if (masked.apiKeys.length > 0) return "keys";
  if (settings.auth) return settings.auth;
  if (auth === "accounts") return "accounts";
  return auth === "keys" && settings.preset && PRESETS[settings.preset].kind === "cloud" ? "cloud" : "none";
}

/** The first is the usual one. */
function choicesFor(kind: string, preset: PresetView | undefined): [Credential, ...Credential[]] {
  if (kind === "chatgpt") return ["accounts", "forward", "keys"];
  if (preset?.kind === "cloud") return ["keys", preset.needs.includes("baseUrl") ? "entra" : "cloud"];
  if (preset?.key === "none") return ["none", "keys"];
  return kind === "gemini" ? ["keys", "none"] : ["keys", "forward", "none"];
}

interface CredentialProps {
  provider: Provider | undefined;
  kind: string;
  preset: PresetView | undefined;
}

export function CredentialFields({ provider, kind, preset }: CredentialProps) {
  const stored = provider && credentialOf(provider);
  const [chosen, setChosen] = useState<string | undefined>(stored);
  const usual = choicesFor(kind, preset);
  const choices = stored ? [...usual, stored] : usual;
  const credential = choices.find((choice) => choice === chosen) ?? usual[0];
  const keys = provider?.masked.apiKeys ?? [];
  const text = t.providers.fields;
  const variable = preset?.keyIsSet ? `$${preset.keyVariable}` : undefined;
  const about =
    keys.length > 1 ? text.keysAdded : keys.length === 1 ? text.keyReplaced : variable && text.keyFound(variable);
  return (
    <>
      <Select label={text.credential} name="credential" value={credential} onChange={setChosen}>
        <Options of={Object.fromEntries(choices.map((choice) => [choice, t.providers.credentials[choice]]))} />
      </Select>
      {credential !== stored && (keys.length > 0 || stored === "command") && (
        <p class="notice demo">{stored === "command" ? text.commandDropped : text.keysDropped(keys.length)}</p>
      )}
      {/* Hidden rather than removed, so that what was typed is still there if the choice comes back. */}
      <div class="stack tight" hidden={credential !== "keys"} onInput={() => setChosen("keys")}>
        <Field
          label={text.key}
          name="apiKey"
          secret
          placeholder={keys.length > 0 ? text.keyKept : variable}
          hint={`${about ?? ""} ${text.keyHint}`}
        />
        {keys.map((key, place) => (
          <Checkbox
            key={place}
            name={`keep-${place}`}
            ticked={keys.length > 1}
            label={
              keys.length > 1 ? text.keep(key.startsWith("$") ? key : t.providers.key(place + 1)) : text.keepBeside
            }
          />
        ))}
      </div>
    </>
  );
}

export function credentialChanges(field: Fields, { provider, preset }: Omit<CredentialProps, "kind">): object {
  const credential = field("credential");
  const none = { apiKey: null, apiKeys: null, apiKeyCommand: null, auth: null };
  if (credential !== "keys") {
    if (provider && credential === credentialOf(provider)) return {};
    return credential === "forward" || credential === "entra" ? { ...none, auth: credential } : none;
  }
  const stored = provider?.masked.apiKeys ?? [];
  const typed = readKeys(field("apiKey"), "apiKey");
  const kept = stored.filter((_, place) => field(`keep-${place}`) || (stored.length === 1 && typed.length === 0));
  if (stored.length > 0 && typed.length === 0 && kept.length === stored.length) return {};
  const keys = [...kept, ...typed];
  if (keys.length === 0 && stored.length === 0 && preset?.keyIsSet) keys.push(`$${preset.keyVariable}`);
  if (keys.length === 0) throw new Problem(t.common.required, "apiKey");
  return keys.length === 1 ? { ...none, apiKey: keys[0] } : { ...none, apiKeys: keys };
}
