import type { QuotaWindow } from "../store/records/accounts.ts";
import { type Headers, header } from "../wire/headers.ts";

const UNIT_MS: Readonly<Record<string, number>> = { h: 3_600_000, m: 60_000, s: 1000, ms: 1 };
/** Limits on requests and tokens are per minute, where a provider does not say when they reset. */
const MINUTE_MS = 60_000;

/** How much of each limit a reply's headers say is used: a ChatGPT plan's windows, or a key's rate limits. */
export function readQuota(headers: Headers, now: number): QuotaWindow[] {
  const number = (name: string) => {
    const value = Number(header(headers, name));
    return Number.isFinite(value) ? value : undefined;
  };
  const windows: QuotaWindow[] = [];
  for (const name of ["primary", "secondary"]) {
    const usedPercent = number(`x-codex-${name}-used-percent`);
    if (usedPercent === undefined) continue;
    const seconds = number(`x-codex-${name}-reset-at`);
    const windowMinutes = number(`x-codex-${name}-window-minutes`);
    windows.push({ name, usedPercent, windowMinutes, resetsAt: seconds && seconds * 1000 });
  }
  for (const name of ["requests", "tokens"]) {
    const limit = number(`x-ratelimit-limit-${name}`) ?? number(`anthropic-ratelimit-${name}-limit`);
    const left = number(`x-ratelimit-remaining-${name}`) ?? number(`anthropic-ratelimit-${name}-remaining`);
    if (!limit || limit < 0 || left === undefined) continue;
    const resetsAt =
      Date.parse(header(headers, `anthropic-ratelimit-${name}-reset`) ?? "") ||
      now + (durationMs(header(headers, `x-ratelimit-reset-${name}`) ?? "") || MINUTE_MS);
    windows.push({ name, usedPercent: Math.round(100 * (1 - left / limit)), resetsAt });
  }
  return windows;
}

/** Reads Go's form, such as `6m0s`. */
function durationMs(text: string): number {
  let total = 0;
  for (const [, amount, unit = ""] of text.matchAll(/(\d+(?:\.\d+)?)(ms|h|m|s)/g)) {
    total += Number(amount) * (UNIT_MS[unit] ?? 0);
  }
  return Math.ceil(total);
}
