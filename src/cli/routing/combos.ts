import type { ComboList, ComboView } from "../../server/api/combos.ts";
import { print, printListing } from "../output.ts";
import type { Api } from "./with-api.ts";

export async function listCombos(api: Api, { json }: { json?: boolean }): Promise<void> {
  const { combos } = await api<ComboList>("GET", "/combos");
  printListing(combos, {
    json,
    empty: "There are no combos. Add one with `throughline combos set NAME provider/model provider/model`.",
    columns: [
      { title: "name", value: (combo) => combo.name },
      { title: "strategy", value: (combo) => (combo.return ? `${combo.strategy}, returns` : combo.strategy) },
      { title: "targets", value: targetsOf },
    ],
  });
}

export async function setCombo(
  api: Api,
  name: string,
  words: string[],
  flags: { strategy?: string; return?: boolean },
): Promise<void> {
  const targets = words.map((word) => {
    const [, model, weight] = /^(.+)=(\d+(?:\.\d+)?)$/.exec(word) ?? [];
    return model === undefined ? word : { model, weight: Number(weight) };
  });
  const strategy =
    flags.strategy ?? (targets.some((target) => typeof target !== "string") ? "round-robin" : "failover");
  const saved = await api<ComboView>("PUT", pathOf(name), { strategy, targets, return: flags.return });
  print(`Saved the combo ${name}: ${saved.strategy} over ${targetsOf(saved)}.`);
}

export async function removeCombo(api: Api, name: string): Promise<void> {
  await api("DELETE", pathOf(name));
  print(`Removed the combo ${name}.`);
}

function pathOf(name: string): string {
  return `/combos/${encodeURIComponent(name)}`;
}

function targetsOf({ targets }: ComboView): string {
  return targets.map(({ model, weight }) => (weight === 1 ? model : `${model}=${weight}`)).join(", ");
}
