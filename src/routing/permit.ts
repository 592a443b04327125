import { rulesFor } from "../config/projects.ts";
import type { Config, ProjectRule } from "../config/schema.ts";
import { FailureError } from "../conversation/failure.ts";
import { isAllowed, type ModelRoute, modelsOf, namedRoute, nameOf, narrow, type Route } from "./names.ts";
import type { Permit } from "./query.ts";

// Where content may go. Every plan is made from what `permitted` leaves of a route, and every model call needs a plan.

/** One list of the models that content may go to: a client key's, or a project rule's. */
export interface Limit {
  readonly allow: readonly string[];
  readonly rule?: ProjectRule;
}

export interface Permitted {
  /** Undefined if no target is left. */
  readonly route: Route | undefined;
  readonly barred: readonly { readonly target: string; readonly limit: Limit }[];
}

/** The part of a route that both the key and the project allow. `name` is what the route was asked for by. */
export function permitted(config: Config, permit: Permit, name: string, route: Route): Permitted {
  const limits = limitsOf(config, permit);
  const barred: Permitted["barred"][number][] = [];
  function keeps(target: ModelRoute, names: readonly string[]): boolean {
    const limit = limits.find(({ allow }) => !allows(config, allow, target, names));
    if (limit !== undefined) barred.push({ target: nameOf(target), limit });
    return limit === undefined;
  }
  return { route: limits.length === 0 ? route : narrow(route, keeps, [name]), barred };
}

function limitsOf(config: Config, { allowedModels, alsoAllowed = [], project }: Permit): Limit[] {
  const keys = [...(allowedModels ? [allowedModels] : []), ...alsoAllowed].map((allow) => ({ allow }));
  return [...rulesFor(config, project).flatMap((rule) => (rule.allow ? [{ allow: rule.allow, rule }] : [])), ...keys];
}

/** A target is allowed by its own name, or by that of a combo, an alias or a bare model through which it was reached. */
function allows(config: Config, patterns: readonly string[], target: ModelRoute, names: readonly string[]): boolean {
  if (isAllowed(nameOf(target), patterns)) return true;
  return names.some((name) => {
    // `anthropic/*` means that provider. It is neither an alias that looks like one of its models, nor a reseller's model.
    if (isResold(config, name)) return patterns.includes(name);
    return !startsWithProvider(config, name) && isAllowed(name, patterns);
  });
}

const startsWithProvider = (config: Config, name: string) =>
  name.includes("/") && config.providers.has(name.slice(0, name.indexOf("/")));

const isNamed = (config: Config, name: string) => config.combos.has(name) || config.aliases.has(name);

/** A bare model with a slash in it, such as `anthropic/claude-opus-5` on OpenRouter. */
const isResold = (config: Config, name: string) =>
  name.includes("/") && !startsWithProvider(config, name) && !isNamed(config, name);

/** What the client is told if nothing is left. */
export function notPermitted(model: string, { barred }: Permitted): FailureError {
  const { allow = [], rule } = barred[0]?.limit ?? {};
  const allowed = allow.join(", ") || "nothing";
  const message = rule
    ? `The rule for the project ${rule.name} does not allow "${model}". It allows: ${allowed}.`
    : `This key may not use "${model}". It may use: ${allowed}.`;
  return new FailureError({ kind: "forbidden", code: "model_not_allowed", param: "model", message });
}

/**
 * Whether one project's memories may go into a thread of another. They then stay in that thread through every failover, so
 * it must be unable to reach any model that their own project could not.
 */
export function mayRecall(config: Config, from: string | null, into: string | null): boolean {
  if (from === into) return true;
  const theirs = limitsOf(config, { project: into });
  return rulesFor(config, from).every(
    ({ memory, allow }) =>
      memory !== "private" && (allow === undefined || theirs.some((limit) => isWithin(config, limit.allow, allow))),
  );
}

/** Whether `outer` allows every target that `inner` does. If that cannot be told, it does not. */
function isWithin(config: Config, inner: readonly string[], outer: readonly string[]): boolean {
  return inner.every((pattern) => {
    if (!pattern.endsWith("*") && isResold(config, pattern)) return outer.includes(pattern) || outer.includes("*");
    if (isAllowed(pattern, outer)) return true;
    const route = isNamed(config, pattern) ? namedRoute(config, pattern) : undefined;
    return route !== undefined && modelsOf(route).every((target) => isAllowed(nameOf(target), outer));
  });
}
