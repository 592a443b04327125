import { call } from "../api.ts";
import { ConfirmButton } from "../components/form.tsx";
import { Card, PageHeader } from "../components/frame.tsx";
import { Alert, Empty, Loaded } from "../components/notices.tsx";
import { t } from "../text/index.ts";
import { credentialOf, type Provider, useProviders } from "./accounts.tsx";
import { Combos } from "./combos.tsx";
import { ProviderEditor } from "./provider-editor.tsx";

export function ProvidersPage() {
  const list = useProviders();
  const names = list.data?.providers.map(({ name }) => name) ?? [];
  return (
    <>
      <PageHeader title={t.pages.providers} about={t.providers.about} />
      <Card title={t.pages.providers} actions={<ProviderEditor taken={names} onChange={list.reload} />}>
        <Loaded resource={list}>
          {({ providers, detected }) => (
            <>
              {providers.length === 0 && <Empty title={t.providers.none} next={t.providers.addOne} />}
              <ul class="list">
                {providers.map((provider) => (
                  <ProviderItem key={provider.name} provider={provider} onChange={list.reload} />
                ))}
              </ul>
              {detected && <p class="footnote">{t.providers.detected}</p>}
            </>
          )}
        </Loaded>
      </Card>
      <Combos />
    </>
  );
}

function ProviderItem({ provider, onChange }: { provider: Provider; onChange(): Promise<void> }) {
  const { name, type, preset, baseUrl, unusable } = provider;
  return (
    <li class="row">
      <div class="stack tight grow">
        <div class="row">
          <span class="name">{name}</span>
          <span class="muted">
            {preset ?? t.providers.types[type]} · {t.providers.credentials[credentialOf(provider)]}
          </span>
        </div>
        <small class="id">{baseUrl}</small>
        <Alert message={unusable} />
      </div>
      <ProviderEditor provider={provider} taken={[]} onChange={onChange} />
      <ConfirmButton
        label={t.common.delete}
        title={t.common.deleteNamed(name)}
        warning={t.providers.deleteWarning}
        onConfirm={() => call("DELETE", `providers/${encodeURIComponent(name)}`).then(onChange)}
      />
    </li>
  );
}
