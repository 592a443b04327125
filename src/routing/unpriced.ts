import type { Config, ProviderConfig } from "../config/schema.ts";
import { hasPrice } from "../providers/catalogue.ts";
import { isPrepaid, vendorOf } from "../providers/vendors.ts";
import { isAllowed, modelsOf, namedRoute, nameOf } from "./names.ts";

const MOST_NAMED = 5;

/** What a spending cap covers: one provider, or the models of a client key (all, if it names none). */
export type CapScope = { readonly provider: string } | { readonly allowedModels: readonly string[] | null | undefined };

/**
 * A cap counts a model with no price as free, and so never stops it. This says so, if the cap covers any such model:
 * among those that the config names, and any in `listed`, as `provider/model`.
 */
export async function capWarning(
  config: Config,
  scope: CapScope,
  listed: readonly string[] = [],
): Promise<string | undefined> {
  const providers = [...config.providers.values()];
  const patterns = "provider" in scope ? [`${scope.provider}/*`] : (scope.allowedModels ?? ["*"]);
  const modelsNamed = (name: string) => [namedRoute(config, name) ?? []].flat().flatMap(modelsOf).map(nameOf);
  const names = [
    ...providers.flatMap((provider) => [...provider.models.keys()].map((model) => nameOf({ provider, model }))),
    ...[...config.combos.keys(), ...config.aliases.keys(), ...Object.values(config.routes)].flatMap((name) =>
      typeof name === "string" ? [name, ...modelsNamed(name)] : [],
    ),
    ...patterns.filter((pattern) => !pattern.endsWith("*")),
    ...listed,
  ];
  const covered = new Set(names.filter((name) => isAllowed(name, patterns)).flatMap(modelsNamed));
  const unpriced: string[] = [];
  for (const name of covered) {
    const route = namedRoute(config, name);
    if (route && "provider" in route && !(await hasPrice(route.provider, route.model))) unpriced.push(name);
  }
  const isUnnamed = ({ name }: ProviderConfig) => ![...covered].some((model) => model.startsWith(`${name}/`));
  for (const provider of providers.filter((one) => isAllowed(`${one.name}/*`, patterns) && isUnnamed(one))) {
    if (vendorOf(provider).catalogue === undefined || isPrepaid(provider)) unpriced.push(`${provider.name}/*`);
  }
  if (unpriced.length === 0) return undefined;
  const more = unpriced.length > MOST_NAMED ? ` and ${unpriced.length - MOST_NAMED} more` : "";
  return (
    `No price is known for ${unpriced.slice(0, MOST_NAMED).join(", ")}${more}, so the cap counts that use as free. ` +
    "Give one in the config, as providers.NAME.models.MODEL.price."
  );
}
