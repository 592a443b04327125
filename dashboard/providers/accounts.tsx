import type { AccountStatus, CooldownStatus } from "../../src/routing/status.ts";
import { call, useAction, useResource } from "../api.ts";
import { Alert, Badge, Prose } from "../components/notices.tsx";
import { dollars, percent, relative } from "../format.ts";
import { t } from "../text/index.ts";
import { credentialOf } from "./credentials.tsx";
import type { Provider, ProviderList } from "./provider.ts";

export const useProviders = () => useResource<ProviderList>("providers", 3_000);

/** An account that is gone, or that was a client's own login, has only its id. */
export function accountLabel(providers: readonly Provider[], used: { provider?: string; account?: string }): string {
  const accounts = providers.find(({ name }) => name === used.provider)?.accounts ?? [];
  const place = accounts.findIndex(({ id }) => id === used.account);
  const account = accounts[place];
  if (used.account === "none") return t.providers.credentials.none;
  if (account === undefined) return (used.account ?? "").slice(0, 12);
  return account.kind === "key" ? t.providers.key(place + 1) : account.label;
}

export function ProviderHealth({ provider, onChange }: { provider: Provider; onChange(): Promise<void> }) {
  const { name, type, preset, unusable, accounts, cooldowns, dailyCapUsd, spentTodayUsd } = provider;
  const action = useAction();
  const reset = (account?: string) =>
    action.run(() => call("POST", "accounts/reset", { provider: name, account }).then(onChange));
  return (
    <li class="stack tight">
      <div class="row">
        <span class="name">{name}</span>
        <span class="muted grow">{preset ?? t.providers.types[type]}</span>
        {accounts.length === 0 && !unusable && (
          <Badge>{t.providers.credentials[provider.forwardsLogin ? "forward" : credentialOf(provider)]}</Badge>
        )}
      </div>
      <Alert message={unusable ?? action.error} />
      {/* The empty account stands for the provider itself. Without accounts, all its cooldowns are listed here. */}
      <Cooldowns cooldowns={cooldowns} onReset={() => reset(accounts.length > 0 ? "" : undefined)} />
      {dailyCapUsd !== undefined && (
        <Gauge
          share={dailyCapUsd > 0 ? spentTodayUsd / dailyCapUsd : 1}
          label={t.providers.spent(dollars(spentTodayUsd), dollars(dailyCapUsd))}
        />
      )}
      {provider.capWarning && <small class="verdict strip">{provider.capWarning}</small>}
      {accounts.map((account) => (
        <AccountHealth
          key={account.id}
          account={account}
          label={accountLabel([provider], { provider: name, account: account.id })}
          onReset={() => reset(account.id)}
        />
      ))}
    </li>
  );
}

const TONES = { ready: "good", cooling: "warn", needs_login: "bad" } as const;

function AccountHealth({ account, label, onReset }: { account: AccountStatus; label: string; onReset(): void }) {
  const { state, cooldowns, quota } = account;
  return (
    <div class="account stack tight">
      <div class="row">
        <span class="grow">{label}</span>
        <Badge tone={TONES[state]}>{t.providers.states[state]}</Badge>
      </div>
      {state === "needs_login" && (
        <small>
          <Prose text={t.providers.logIn} />
        </small>
      )}
      <Cooldowns cooldowns={cooldowns} onReset={onReset} />
      {quota.map(({ name, usedPercent, windowMinutes, resetsAt }) => (
        <Gauge
          key={name}
          share={usedPercent / 100}
          label={[
            t.providers.used(windowMinutes ? t.providers.window(windowMinutes) : name, percent(usedPercent / 100)),
            ...(resetsAt ? [t.providers.resets(relative(resetsAt))] : []),
          ].join(" · ")}
        />
      ))}
    </div>
  );
}

function Cooldowns({ cooldowns, onReset }: { cooldowns: readonly CooldownStatus[]; onReset(): void }) {
  if (cooldowns.length === 0) return null;
  return (
    <div class="row">
      <div class="stack tight grow">
        {cooldowns.map(({ model, reason, until }) => (
          <small key={`${model} ${until}`} class="verdict strip">
            {[model, t.failures[reason], t.providers.until(relative(until))].filter(Boolean).join(" · ")}
          </small>
        ))}
      </div>
      <button type="button" class="link" onClick={onReset}>
        {t.providers.endCooldown}
      </button>
    </div>
  );
}

function Gauge({ share, label }: { share: number; label: string }) {
  return (
    <div class="gauge">
      <progress class={share >= 0.9 ? "high" : undefined} value={Math.min(share, 1)} aria-label={label} />
      <small aria-hidden="true">{label}</small>
    </div>
  );
}
