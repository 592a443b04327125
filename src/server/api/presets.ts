import { Hono } from "hono";
import { PRESETS, type Preset, type PresetRow, type ProviderType, searchPresets } from "../../config/presets.ts";
import type { Services } from "../services.ts";
import type { ApiEnv } from "./env.ts";

export interface PresetView extends Pick<PresetRow, "title" | "kind" | "type" | "baseUrl" | "keyVariable" | "terms"> {
  readonly name: Preset;
  /** Every protocol that it speaks, `type` first. */
  readonly types: readonly ProviderType[];
  /** A cloud that is given no key uses the machine's own credentials. */
  readonly key: "required" | "optional" | "none";
  /** Whether the gateway's environment has `keyVariable`. */
  readonly keyIsSet: boolean;
  readonly needs: NonNullable<PresetRow["needs"]>;
}

export function presetsApi({ env }: Pick<Services, "env">): Hono<ApiEnv> {
  return new Hono<ApiEnv>().get("/presets", (c) =>
    c.json({ presets: searchPresets(c.req.query("q") ?? "").map((name) => presetView(name, env)) }),
  );
}

export function presetView(name: Preset, env: NodeJS.ProcessEnv): PresetView {
  const { title, kind, type, baseUrl, also = {}, modelTypes = [], keyVariable, needs = [], terms } = PRESETS[name];
  const types = [type, ...(Object.keys(also) as ProviderType[]), ...modelTypes.map(([, modelType]) => modelType)];
  const key = kind === "local" ? "none" : kind === "cloud" ? "optional" : "required";
  const keyIsSet = Boolean(keyVariable && env[keyVariable]?.trim());
  return { name, title, kind, type, baseUrl, types: [...new Set(types)], key, keyVariable, keyIsSet, needs, terms };
}
