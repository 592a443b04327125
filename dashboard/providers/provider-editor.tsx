import { useState } from "preact/hooks";
import { PROVIDER_TYPES, searchPresets, VENDOR_URLS } from "../../src/config/presets.ts";
import type { PresetView } from "../../src/server/api/presets.ts";
import { call, Problem, useResource } from "../api.ts";
import { type Closing, Dialog, useOpened } from "../components/dialog.tsx";
import { Field, type Fields, Options, Select, type Submit, TextArea } from "../components/form.tsx";
import { inList } from "../format.ts";
import { t } from "../text/index.ts";
import { CredentialFields, credentialChanges } from "./credentials.tsx";
import { modelNames, relistModels } from "./models.ts";
import type { Provider, ProviderList } from "./provider.ts";
import { atField, readDollars, readHeaders, readName, readUrl, words } from "./typed.ts";

const NAME = /^[A-Za-z0-9][\w.-]{0,63}$/;
const CLOUD_SETTINGS = ["region", "project"] as const;

const text = t.providers.fields;
const readProviders = async () => (await call<ProviderList>("GET", "providers")).providers;

/** What each field shows when the form opens, under the name of its setting. */
function shownOf(provider: Provider | undefined) {
  const { settings = {}, masked } = provider ?? {};
  return {
    kind: settings.preset ?? settings.type ?? "openai",
    baseUrl: masked?.baseUrl ?? "",
    region: settings.region ?? "",
    project: settings.project ?? "",
    models: modelNames(settings.models).join(", "),
    dailyCapUsd: String(settings.dailyCapUsd ?? ""),
    headers: Object.entries(masked?.headers ?? {})
      .map(([name, value]) => `${name}: ${value}`)
      .join("\n"),
  };
}

/** A mask is the same for any key, so the keys are told apart by their accounts. */
const writtenOf = (provider: Provider | undefined) =>
  provider && [provider.settings, provider.masked, provider.accounts.map(({ id }) => id)];

/** Without a provider, it adds one. */
export function ProviderEditor(props: Closing & { provider?: Provider; onChange(): Promise<void> }) {
  const [provider] = useState(props.provider);
  const [, checkUnchanged] = useOpened(writtenOf(provider), async () =>
    writtenOf((await readProviders()).find(({ name }) => name === provider?.name)),
  );
  const presets = useResource<{ presets: PresetView[] }>("presets").data?.presets ?? [];
  const shown = shownOf(provider);
  const [kind, setKind] = useState<string>(shown.kind);
  const preset = presets.find(({ name }) => name === kind);
  const type = PROVIDER_TYPES.find((name) => name === kind);

  const save: Submit = async (field) => {
    const taken = provider ? [] : (await readProviders()).map(({ name }) => name);
    const name = readName(field("name"), taken, NAME, t.typed.providerName);
    const changes = { ...changesOf(field, provider), ...credentialChanges(field, { provider, preset }) };
    await checkUnchanged();
    await call("PUT", `providers/${name}`, changes).catch(inOwnWords);
    await props.onChange();
  };

  return (
    <Dialog
      title={provider ? t.common.editNamed(provider.name) : t.providers.add}
      submit={t.common.save}
      onSubmit={save}
      onClose={props.onClose}
    >
      <Field label={t.common.name} name="name" defaultValue={provider?.name} readOnly={!!provider} required />
      <KindFields kind={kind} presets={presets} onChange={setKind} />
      {preset?.terms && <p class="notice">{preset.terms}</p>}
      <Field
        label={text.baseUrl}
        name="baseUrl"
        defaultValue={shown.baseUrl}
        placeholder={type ? VENDOR_URLS[type] : preset?.baseUrl}
        required={preset?.needs.includes("baseUrl") && !provider?.settings.baseUrls}
        hint={shown.baseUrl.includes("***") ? text.masks : undefined}
      />
      {CLOUD_SETTINGS.filter((name) => preset?.needs.includes(name) || shown[name]).map((name) => (
        <Field key={name} label={text[name]} name={name} defaultValue={shown[name]} />
      ))}
      <CredentialFields provider={provider} kind={kind} preset={preset} />
      <Field label={text.models} name="models" defaultValue={shown.models} hint={modelsHint(provider)} />
      <Field label={text.cap} name="dailyCapUsd" defaultValue={shown.dailyCapUsd} hint={text.capHint} />
      <TextArea
        label={text.headers}
        name="headers"
        rows={2}
        defaultValue={shown.headers}
        hint={`${text.headersHint} ${shown.headers.includes("***") ? text.masks : ""}`}
      />
    </Dialog>
  );
}

function modelsHint(provider: Provider | undefined): string {
  const { models = [] } = provider?.settings ?? {};
  const described = Array.isArray(models)
    ? []
    : Object.entries(models).filter(([, facts]) => Object.keys(facts).length);
  return described.length === 0 ? text.modelsHint : text.modelsDescribed(inList(described.map(([name]) => name)));
}

function KindFields({
  kind,
  presets,
  onChange,
}: {
  kind: string;
  presets: PresetView[];
  onChange(kind: string): void;
}) {
  const [sought, setSought] = useState("");
  const found: string[] = searchPresets(sought);
  const listed = presets.filter(({ name }) => found.includes(name) || name === kind);
  function seek(typed: string) {
    setSought(typed);
    const matches: string[] = typed.trim() === "" ? [] : searchPresets(typed);
    const best = matches.find((name) => name === typed.trim().toLowerCase()) ?? matches[0];
    if (best !== undefined) onChange(best);
  }
  return (
    <div class="pair">
      <Select label={text.type} name="kind" value={kind} onChange={onChange}>
        <Options of={t.providers.types} />
        {Object.entries(t.providers.presetKinds).map(([group, label]) => {
          const rows = listed.filter((preset) => preset.kind === group);
          const titles = Object.fromEntries(rows.map(({ name, title }) => [name, title]));
          return (
            rows.length > 0 && (
              <optgroup key={group} label={label}>
                <Options of={titles} />
              </optgroup>
            )
          );
        })}
      </Select>
      <label class="field">
        {text.findPreset}
        <input
          type="search"
          placeholder="glm, bedrock, ollama…"
          onInput={(event) => seek(event.currentTarget.value)}
          onKeyDown={(event) => event.key === "Enter" && event.preventDefault()}
        />
        {sought.trim() !== "" && <small role="status">{text.presetsFound(found.length)}</small>}
      </label>
    </div>
  );
}

/** The gateway merges these into the file: null removes a setting, and one that is absent stays as it is. */
function changesOf(field: Fields, provider: Provider | undefined): object {
  const shown = shownOf(provider);
  const readers: Record<Exclude<keyof typeof shown, "kind">, (typed: string, name: string) => unknown> = {
    baseUrl: readUrl,
    region: String,
    project: String,
    models: (typed) => relistModels(provider?.settings.models, words(typed)),
    dailyCapUsd: readDollars,
    headers: readHeaders,
  };
  const changes = (Object.keys(readers) as (keyof typeof readers)[])
    .filter((name) => field(name) !== shown[name])
    .map((name) => [name, field(name) === "" ? null : readers[name](field(name), name)]);
  const kind = field("kind");
  const named = PROVIDER_TYPES.some((type) => type === kind)
    ? { type: kind, preset: null }
    : { type: null, preset: kind };
  return { ...((!provider || kind !== shown.kind) && named), ...Object.fromEntries(changes) };
}

function inOwnWords(error: Problem): never {
  const field = error.field === "apiKeys" ? "apiKey" : error.field;
  if (error.code === "nothing_masked") throw new Problem(t.typed.nothingMasked, field);
  if (error.code === "secret_would_move") {
    const { key, hidden, accounts } = t.providers.moves;
    throw field === "accounts"
      ? new Problem(accounts, "baseUrl")
      : new Problem(field === "apiKey" ? key : hidden, field);
  }
  const settings = /\.(baseUrl|region|project|apiKey|auth|models|dailyCapUsd|headers)s?\b/;
  return atField((path) => settings.exec(path)?.[1]?.replace("auth", "credential"))(error);
}
