import type { ComboList } from "../../src/server/api/combos.ts";
import { call, useResource } from "../api.ts";
import { ConfirmButton, DialogButton } from "../components/dialog.tsx";
import { Card, PageHeader } from "../components/frame.tsx";
import { Alert, Empty, Loaded } from "../components/notices.tsx";
import { dotted } from "../format.ts";
import { t } from "../text/index.ts";
import { useProviders } from "./accounts.tsx";
import { Combos } from "./combos.tsx";
import { credentialOf } from "./credentials.tsx";
import { Lessons } from "./lessons.tsx";
import { useObstacle } from "./models.ts";
import { Probe } from "./probe.tsx";
import type { Provider } from "./provider.ts";
import { ProviderEditor } from "./provider-editor.tsx";

export function ProvidersPage() {
  const list = useProviders();
  const names = useResource<ComboList>("combos", 3_000);
  const obstacleTo = useObstacle(names.data);
  const add = (
    <DialogButton label={t.providers.add} look="primary">
      {(closing) => <ProviderEditor {...closing} onChange={list.reload} />}
    </DialogButton>
  );
  return (
    <>
      <PageHeader title={t.pages.providers} about={t.providers.about} />
      <Card title={t.pages.providers} actions={add}>
        <Loaded resource={list}>
          {({ providers, detected }) => (
            <>
              {providers.length === 0 && <Empty title={t.providers.none} next={t.providers.addOne} />}
              <ul class="list">
                {providers.map((provider) => (
                  <ProviderItem
                    key={provider.name}
                    provider={provider}
                    obstacle={obstacleTo((model) => model.startsWith(`${provider.name}/`))}
                    onChange={list.reload}
                  />
                ))}
              </ul>
              {detected && <p class="footnote">{t.providers.detected}</p>}
            </>
          )}
        </Loaded>
      </Card>
      <Combos list={names} />
      <Lessons />
      <Probe />
    </>
  );
}

function ProviderItem(props: { provider: Provider; obstacle: string | undefined; onChange(): Promise<void> }) {
  const { provider, obstacle, onChange } = props;
  const { name, type, preset, baseUrl, unusable, masked, accounts } = provider;
  const logins = provider.auth === "accounts" ? accounts.length : 0;
  const pool = masked.apiKeys.length > 1 && t.providers.keyCount(masked.apiKeys.length);
  return (
    <li class="row">
      <div class="stack tight grow">
        <div class="row">
          <span class="name">{name}</span>
          <span class="muted">
            {dotted(preset ?? t.providers.types[type], pool || t.providers.credentials[credentialOf(provider)])}
          </span>
        </div>
        <small class="id">{baseUrl}</small>
        <Alert message={unusable} />
      </div>
      <DialogButton label={t.common.edit} about={t.common.editNamed(name)}>
        {(closing) => <ProviderEditor {...closing} provider={provider} onChange={onChange} />}
      </DialogButton>
      <ConfirmButton
        label={t.common.delete}
        title={t.common.deleteNamed(name)}
        warning={t.providers.deleteWarning(masked.apiKeys.length, logins)}
        obstacle={obstacle}
        onConfirm={() => call("DELETE", `providers/${encodeURIComponent(name)}`).then(onChange)}
      />
    </li>
  );
}
