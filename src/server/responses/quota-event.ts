import type { Frame } from "../../conversation/events.ts";
import { type Headers, header } from "../../wire/headers.ts";

/** The Codex backend reports a plan's quota in headers over HTTP, and in this event on a socket. */
export function quotaEvent(headers: Headers): Frame[] {
  const number = (name: string) => [Number(header(headers, `x-codex-${name}`))].find(Number.isFinite);
  const window = (name: string) => {
    const used_percent = number(`${name}-used-percent`);
    if (used_percent === undefined) return undefined;
    return { used_percent, window_minutes: number(`${name}-window-minutes`), reset_at: number(`${name}-reset-at`) };
  };
  const rate_limits = { primary: window("primary"), secondary: window("secondary") };
  if (rate_limits.primary === undefined && rate_limits.secondary === undefined) return [];
  const credit = (name: string) => header(headers, `x-codex-credits-${name}`);
  const flag = (name: string) => /^(true|1)$/i.test(credit(name) ?? "");
  const credits = credit("has-credits") && {
    has_credits: flag("has-credits"),
    unlimited: flag("unlimited"),
    balance: credit("balance"),
  };
  return [{ data: JSON.stringify({ type: "codex.rate_limits", rate_limits, credits }) }];
}
