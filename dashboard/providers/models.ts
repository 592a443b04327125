import type { ProviderInput } from "../../src/config/schema.ts";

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
