import type { CooldownStatus, ProviderStatus } from "../routing/status.ts";
import type { GatewayClient } from "./gateway-client.ts";

export async function readProviders(gateway: GatewayClient, signal?: AbortSignal): Promise<ProviderStatus[]> {
  return (await gateway.call<{ providers: ProviderStatus[] }>("GET", "/api/providers", { signal })).providers;
}

/** Whatever keeps a provider, or one of its accounts, from taking a turn now. */
export function troublesOf({ unusable, dailyCapUsd, spentTodayUsd, cooldowns, accounts }: ProviderStatus): string[] {
  if (unusable) return [unusable];
  return [
    ...(dailyCapUsd !== undefined && spentTodayUsd >= dailyCapUsd ? [`today's cap of $${dailyCapUsd} is spent`] : []),
    ...cooldowns.map(describeCooldown),
    ...accounts.flatMap(({ label, state, cooldowns }) =>
      state === "needs_login"
        ? [`${label} must log in again`]
        : cooldowns.map((cooldown) => `${label} ${describeCooldown(cooldown)}`),
    ),
  ];
}

function describeCooldown({ model, reason, until }: CooldownStatus): string {
  return `cooling${model ? ` for ${model}` : ""} until ${new Date(until).toLocaleString()} (${reason})`;
}
