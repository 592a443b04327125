import { useState } from "preact/hooks";
import { PRESET_NAMES, PRESETS, PROVIDER_TYPES, VENDOR_URLS } from "../../src/config/presets.ts";
import { call } from "../api.ts";
import { DialogButton, Field, type Submit } from "../components/form.tsx";
import { t } from "../text/index.ts";
import type { Provider } from "./accounts.tsx";
import { modelNames, relistModels } from "./models.ts";

interface EditorProps {
  /** Absent for a new one. */
  provider?: Provider;
  /** Names that saving would overwrite. */
  taken: readonly string[];
  onChange(): Promise<void>;
}

export function ProviderEditor({ provider, taken, onChange }: EditorProps) {
  const save: Submit = async (field) => {
    const name = field("name");
    if (taken.includes(name)) throw new Error(t.common.nameTaken(name));
    await call("PUT", `providers/${encodeURIComponent(name)}`, changesOf(field, provider));
    await onChange();
  };
  return (
    <DialogButton
      label={provider ? t.common.edit : t.providers.add}
      look={provider ? undefined : "primary"}
      title={provider ? t.common.editNamed(provider.name) : t.providers.add}
      submit={t.common.save}
      onSubmit={save}
    >
      <ProviderFields provider={provider} />
    </DialogButton>
  );
}

const presetOf = (kind: string) => PRESET_NAMES.find((name) => name === kind);
const kindOf = (provider: Provider | undefined): string => provider?.preset ?? provider?.type ?? "openai";
const words = (text: string) => text.split(/[\s,]+/).filter(Boolean);

/** The gateway merges these into the file: null removes a setting, and undefined leaves it as it is. */
function changesOf(field: (name: string) => string, provider: Provider | undefined): object {
  const changed = (name: string, was: string | number | undefined) => field(name) !== String(was ?? "");
  const preset = presetOf(field("kind"));
  const models = provider?.settings.models;
  return {
    ...((!provider || changed("kind", kindOf(provider))) && {
      type: preset ? null : field("kind"),
      preset: preset ?? null,
    }),
    ...(changed("baseUrl", provider?.settings.baseUrl) && { baseUrl: field("baseUrl") || null }),
    ...(changed("cap", provider?.dailyCapUsd) && { dailyCapUsd: field("cap") ? Number(field("cap")) : null }),
    ...(changed("models", modelNames(models).join(", ")) && {
      models: relistModels(models, words(field("models"))),
    }),
    ...credentialChanges(field("credential"), words(field("keys"))),
  };
}

function credentialChanges(credential: string, keys: string[]): object {
  const none = { apiKey: null, apiKeys: null, auth: null };
  if (credential === "forward") return { ...none, auth: "forward" };
  if (credential !== "keys") return none;
  if (keys.length === 0) return {};
  return keys.length === 1 ? { ...none, apiKey: keys[0] } : { ...none, apiKeys: keys };
}

function ProviderFields({ provider }: { provider: Provider | undefined }) {
  const [kind, setKind] = useState(kindOf(provider));
  const preset = presetOf(kind);
  const type = PROVIDER_TYPES.find((name) => name === kind);
  const defaultUrl = preset ? PRESETS[preset].baseUrl : type && VENDOR_URLS[type];
  const text = t.providers.fields;
  return (
    <>
      <div class="pair">
        <Field label={t.common.name} name="name" defaultValue={provider?.name} readOnly={!!provider} required />
        <label class="field">
          {text.type}
          <select name="kind" value={kind} onChange={(event) => setKind(event.currentTarget.value)}>
            {PROVIDER_TYPES.map((name) => (
              <option key={name} value={name}>
                {t.providers.types[name]}
              </option>
            ))}
            <optgroup label={text.presets}>
              {PRESET_NAMES.map((name) => (
                <option key={name}>{name}</option>
              ))}
            </optgroup>
          </select>
        </label>
      </div>
      <Field
        label={text.baseUrl}
        name="baseUrl"
        defaultValue={provider?.settings.baseUrl}
        placeholder={defaultUrl}
        required={!defaultUrl}
      />
      <CredentialFields key={kind === "chatgpt"} provider={provider} logins={kind === "chatgpt"} />
      <Field
        label={text.models}
        name="models"
        defaultValue={modelNames(provider?.settings.models).join(", ")}
        hint={text.modelsHint}
      />
      <Field
        label={text.cap}
        name="cap"
        defaultValue={provider?.dailyCapUsd?.toString()}
        pattern="\d+(\.\d+)?"
        hint={text.capHint}
      />
    </>
  );
}

function CredentialFields({ provider, logins }: { provider: Provider | undefined; logins: boolean }) {
  const choices = logins ? (["accounts", "forward", "keys"] as const) : (["keys", "forward", "none"] as const);
  const [credential, setCredential] = useState<string>(choices.find((auth) => auth === provider?.auth) ?? choices[0]);
  const hasKey = provider?.auth === "keys";
  const text = t.providers.fields;
  return (
    <>
      <label class="field">
        {text.credential}
        <select name="credential" value={credential} onChange={(event) => setCredential(event.currentTarget.value)}>
          {choices.map((choice) => (
            <option key={choice} value={choice}>
              {t.providers.credentials[choice]}
            </option>
          ))}
        </select>
      </label>
      {credential === "keys" && (
        <Field
          label={text.key}
          name="keys"
          type="password"
          autocomplete="off"
          placeholder={hasKey ? text.keyKept : undefined}
          required={!hasKey}
          hint={text.keyHint}
        />
      )}
    </>
  );
}
