import type { ProviderInput } from "../../src/config/schema.ts";
import type { ComboList } from "../../src/server/api/combos.ts";
import type { ProjectView } from "../../src/server/api/projects.ts";
import { Problem, useResource } from "../api.ts";
import { inList } from "../format.ts";
import { t } from "../text/index.ts";
import type { ProviderList } from "./provider.ts";

type Models = NonNullable<ProviderInput["models"]>;

export function modelNames(models: Models = []): string[] {
  return Array.isArray(models) ? models : Object.keys(models);
}

/** A provider's `models` with these names. Those that stay keep their prices and limits. */
export function relistModels(models: Models | undefined, names: string[]): Models {
  if (models === undefined || Array.isArray(models)) return names;
  const known = new Map(Object.entries(models));
  return Object.fromEntries(names.map((name) => [name, known.get(name) ?? {}]));
}

/** What can be named where the config takes a model. */
export function useModelChoices() {
  const providers = useResource<ProviderList>("providers").data?.providers;
  const names = useResource<ComboList>("combos").data;
  const own = [...(names?.combos.map(({ name }) => name) ?? []), ...Object.keys(names?.aliases ?? {})];
  const listed = (providers ?? []).flatMap(({ name, settings }) =>
    ["", ...modelNames(settings.models)].map((model) => `${name}/${model}`),
  );
  /** Until the lists have come, the gateway alone decides. */
  function check(model: string, field: string): string {
    if (!providers || !names || own.includes(model)) return model;
    const [, provider] = /^([^/\s,]+)\/\S+$/.exec(model) ?? [];
    if (provider === undefined) throw new Problem(t.typed.model(model), field);
    if (!providers.some(({ name }) => name === provider)) throw new Problem(t.typed.noProvider(provider), field);
    return model;
  }
  return { suggestions: [...own, ...listed], own, check };
}

/** Gives the reason why something cannot be deleted, if the config still names it. */
export function useObstacle(names: ComboList | undefined): (isIt: (model: string) => boolean) => string | undefined {
  const rules = useResource<{ projects: ProjectView[] }>("projects").data?.projects ?? [];
  return (isIt) => {
    const { combos = [], aliases = {}, routes = {} } = names ?? {};
    const { combo, alias, route, rule } = t.routing.users;
    const naming = (models: object) => Object.entries(models).flatMap(([name, model]) => (isIt(model) ? [name] : []));
    const users = [
      ...combos.filter(({ targets }) => targets.some(({ model }) => isIt(model))).map(({ name }) => combo(name)),
      ...naming(aliases).map(alias),
      ...naming(routes).map(route),
      ...rules.filter((one) => naming(one.routes).length > 0).map(({ name }) => rule(name)),
    ];
    return users.length > 0 ? t.routing.stillNamed(inList(users)) : undefined;
  };
}
