import { inputTokens, type Usage } from "../../conversation/events.ts";
import { Calendar } from "../../store/records/calendar.ts";
import { projectNamed } from "../memory/project.ts";

/** The options that `turns` and `usage` share. */
export interface ScopeOptions {
  since?: string;
  until?: string;
  timeZone?: string;
  tenant?: string;
  thread?: string;
  project?: string;
  purpose?: string;
}

/** The gateway works out the range, as it does for the dashboard, but in this terminal's time zone. */
export function scopeQuery({ since, until, timeZone, tenant, thread, project, purpose }: ScopeOptions) {
  for (const [flag, value] of Object.entries({ since, until })) {
    // The API would read a bare number as milliseconds.
    if (/^\s*\d+\s*$/.test(value ?? "")) {
      throw new Error(`--${flag} takes a span such as 24h or 7d, or a date such as 2026-01-31, not "${value}".`);
    }
  }
  return {
    since,
    until,
    timeZone: timeZone ?? new Calendar().timeZone,
    tenant,
    threadPrefix: thread,
    project: project && projectNamed(project),
    purpose,
  };
}

export function cachedShare(usage: Usage | undefined): string | undefined {
  return usage && inputTokens(usage) > 0 ? `${Math.round((100 * usage.cacheRead) / inputTokens(usage))}%` : undefined;
}
