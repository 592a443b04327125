import type { Fields } from "../../wire/unknown.ts";

const DESCRIPTIONS: Readonly<Record<string, string>> = {
  none: "Does not think",
  minimal: "Hardly thinks",
  low: "Thinks briefly",
  medium: "Thinks where it helps",
  high: "Thinks at length",
  xhigh: "Thinks longer still",
  max: "Thinks as long as it can",
};

/** The fields of an entry in Codex's catalogue that say what a model can do. Where that is unknown, they offer the usual. */
export function codexAbilities(model: { efforts?: readonly string[]; images?: boolean }): Fields {
  const { efforts = ["low", "medium", "high"], images = true } = model;
  return {
    supported_reasoning_levels: efforts.map((effort) => ({ effort, description: DESCRIPTIONS[effort] ?? effort })),
    input_modalities: images ? ["text", "image"] : ["text"],
  };
}
