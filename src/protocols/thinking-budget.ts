import { EFFORTS, type Effort, type Settings } from "../conversation/request.ts";

const BUDGETS: Record<Effort, number> = {
  none: 0,
  minimal: 1024,
  low: 4096,
  medium: 10_000,
  high: 24_576,
  xhigh: 32_768,
  max: 60_000,
};

type Reasoning = NonNullable<Settings["reasoning"]>;

/** For a model that measures its thinking in tokens. */
export function budgetOf({ effort, budgetTokens }: Reasoning): number | undefined {
  return budgetTokens ?? (effort === undefined ? undefined : BUDGETS[effort]);
}

/** For a model that measures its thinking in levels. A budget is a ceiling, so none means more than `high`. */
export function effortOf({ effort, budgetTokens }: Reasoning): Effort | undefined {
  if (effort !== undefined || budgetTokens === undefined) return effort;
  if (budgetTokens <= BUDGETS.low) return "low";
  return budgetTokens <= BUDGETS.medium ? "medium" : "high";
}

/** The highest of a model's levels, given lowest first, that is not above the one asked for; failing that, its lowest. */
export function nearestEffort(asked: Effort, levels: readonly Effort[]): Effort | undefined {
  return levels.findLast((level) => EFFORTS.indexOf(level) <= EFFORTS.indexOf(asked)) ?? levels[0];
}
