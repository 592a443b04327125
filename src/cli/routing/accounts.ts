import { inWords } from "../../routing/exhaustion.ts";
import type { AccountStatus, CooldownStatus } from "../../routing/status.ts";
import type { AccountView } from "../../server/api/accounts.ts";
import type { ProviderList } from "../../server/api/providers.ts";
import { byIdOrStart } from "../ids.ts";
import { print, printListing } from "../output.ts";
import { signIn } from "./codex-login.ts";
import type { Api } from "./with-api.ts";

interface Scope {
  provider?: string;
}

export async function addAccount(api: Api, args: string[], options: Scope & { label?: string }): Promise<void> {
  const { providers } = await api<ProviderList>("GET", "/providers");
  const able = providers.filter(({ auth }) => auth === "accounts").map(({ name }) => name);
  const provider = options.provider ?? (able.length === 1 ? able[0] : undefined);
  if (able.length === 0) {
    throw new Error("No provider holds accounts. Add one with `throughline providers set chatgpt --type chatgpt`.");
  }
  if (provider === undefined || !able.includes(provider))
    throw new Error(`Give --provider, one of: ${able.join(", ")}.`);
  const tokens = await signIn(args);
  const added = await api<AccountView>("POST", "/accounts", { provider, label: options.label, tokens });
  print(`Added ${added.label} to ${provider}, which now uses its own accounts and not the client's login.`);
}

export async function listAccounts(api: Api, { json }: { json?: boolean }): Promise<void> {
  const { accounts } = await api<{ accounts: AccountView[] }>("GET", "/accounts");
  printListing<AccountView>(accounts, {
    json,
    empty: "There are no accounts. Add a ChatGPT account with `throughline accounts add`.",
    columns: [
      { title: "provider", value: (account) => account.provider },
      { title: "account", value: (account) => account.label },
      { title: "id", value: (account) => account.id, fit: "id" },
      { title: "state", value: stateOf, fit: "wrap" },
      {
        title: "used",
        value: ({ quota }) => quota.map(({ name, usedPercent }) => `${name} ${usedPercent}%`).join(", ") || undefined,
      },
    ],
  });
}

export async function removeAccount(api: Api, name: string, scope: Scope): Promise<void> {
  const { provider, id, label } = await findAccount(api, name, scope);
  await api("DELETE", `/accounts/${encodeURIComponent(provider)}/${encodeURIComponent(id)}`);
  print(`Removed ${label} from ${provider}.`);
}

export async function resetAccounts(api: Api, name: string | undefined, scope: Scope): Promise<void> {
  const account = name === undefined ? undefined : await findAccount(api, name, scope);
  const body = { provider: account?.provider ?? scope.provider, account: account?.id };
  const { reset } = await api<{ reset: number }>("POST", "/accounts/reset", body);
  print(reset === 0 ? "Nothing was cooling down." : `Ended ${reset} ${reset === 1 ? "cooldown" : "cooldowns"}.`);
}

export function describeCooldowns(cooldowns: readonly CooldownStatus[]): string {
  return cooldowns
    .map(({ model, reason, until }) => {
      const scope = model === undefined ? "" : ` on ${model}`;
      return `${reason.replaceAll("_", " ")}${scope} for ${inWords(until - Date.now())}`;
    })
    .join("; ");
}

function stateOf({ state, cooldowns }: AccountStatus): string {
  return state === "cooling" ? describeCooldowns(cooldowns) : state.replace("_", " ");
}

async function findAccount(api: Api, name: string, { provider }: Scope): Promise<AccountView> {
  const { accounts } = await api<{ accounts: AccountView[] }>("GET", "/accounts");
  const candidates = accounts.filter((account) => account.provider === (provider ?? account.provider));
  const [found = byIdOrStart(candidates, name, "accounts"), other] = candidates.filter(({ id, label }) =>
    [id, label].includes(name),
  );
  if (found === undefined) throw new Error(`There is no account "${name}". \`throughline accounts list\` shows them.`);
  if (other) throw new Error(`Several accounts are called "${name}". Give its id, and --provider.`);
  return found;
}
