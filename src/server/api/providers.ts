import { Hono } from "hono";
import { z } from "zod";
import {
  originsOf,
  providerChanges,
  publicSettings,
  refuseCommands,
  refuseToExposeSignIn,
  refuseToMoveSecrets,
  secretWouldMove,
  writtenProviders,
} from "../../config/edits.ts";
import { type MaskedSettings, maskSecrets, unmaskSecrets } from "../../config/masks.ts";
import { ConfigError } from "../../config/mistakes.ts";
import { PRESET_NAMES, PRESETS, type Preset, type ProviderType } from "../../config/presets.ts";
import type { Config } from "../../config/schema.ts";
import { FailureError, invalidRequest } from "../../conversation/failure.ts";
import type { ProviderStatus } from "../../routing/status.ts";
import { capWarning } from "../../routing/unpriced.ts";
import type { Fields } from "../../wire/unknown.ts";
import type { Services } from "../services.ts";
import type { ApiEnv } from "./env.ts";
import { readJson } from "./input.ts";

export interface ProviderView extends ProviderStatus {
  /** As written, but with keys and headers only where they are the names of variables. */
  readonly settings: Fields;
  /** The settings that hold secrets, in a form that can be edited and sent back. */
  readonly masked: MaskedSettings;
  /** Set if it has a cap that would count some of its models as free. */
  readonly capWarning?: string;
}

export interface ProviderList {
  readonly providers: readonly ProviderView[];
  readonly detected: boolean;
  readonly presets: readonly { name: Preset; type: ProviderType; baseUrl?: string }[];
}

export function providersApi({ config, routing, env }: Pick<Services, "config" | "routing" | "env">): Hono<ApiEnv> {
  async function views(): Promise<ProviderView[]> {
    const written = writtenProviders(config.written(), env);
    const statuses = await routing.providers(config.current());
    return Promise.all(
      statuses.map(async (status) => ({
        ...status,
        settings: publicSettings(written.get(status.name) ?? {}),
        masked: maskSecrets(written.get(status.name) ?? {}),
        capWarning:
          status.dailyCapUsd === undefined ? undefined : await capWarning(config.current(), { provider: status.name }),
      })),
    );
  }
  const find = async (name: string) => (await views()).find((view) => view.name === name);

  return new Hono<ApiEnv>()
    .get("/providers", async (c) => {
      await config.reload();
      const presets = PRESET_NAMES.map((name) => ({ name, type: PRESETS[name].type, baseUrl: PRESETS[name].baseUrl }));
      return c.json({ providers: await views(), detected: config.current().detected, presets } satisfies ProviderList);
    })
    .put("/providers/:name", async (c) => {
      const name = c.req.param("name");
      // The config's own check names what is wrong inside it.
      const patch = await readJson(c, z.record(z.string(), z.unknown()));
      refuseCommands(patch);
      const holdsLogins = (await routing.accountsOf(name)).length > 0;
      const settingsIn = (written: Fields) => writtenProviders(written, env).get(name) ?? {};
      await config.edit(
        (written) => providerChanges(written, env, name, unmaskSecrets(patch, settingsIn(written)).patch),
        (before, after) => {
          refuseToExposeSignIn(before.config.providers.get(name), after.config.providers.get(name));
          if (!movesHost(name, before.config, after.config)) return;
          if (holdsLogins) throw secretWouldMove("accounts", "remove its accounts first.");
          const stored = settingsIn(before.written);
          refuseToMoveSecrets(stored, patch, unmaskSecrets(patch, stored).kept);
        },
      );
      return c.json(await find(name));
    })
    .delete("/providers/:name", async (c) => {
      const name = c.req.param("name");
      await config
        .edit((written) => {
          if (!writtenProviders(written, env).has(name)) throw noSuch("provider", name);
          return providerChanges(written, env, name);
        })
        .catch(stillInUse("provider", name));
      for (const id of await routing.accountsOf(name)) await routing.removeAccount({ provider: name, id });
      await routing.reset({ provider: name });
      return c.body(null, 204);
    });
}

export function noSuch(what: string, name: string): FailureError {
  return new FailureError({ kind: "not_found", message: `There is no ${what} named "${name}".` });
}

/** The config's own check speaks of the config without it, where it does not exist. */
export function stillInUse(what: string, name: string) {
  return (error: unknown): never => {
    if (!(error instanceof ConfigError)) throw error;
    throw invalidRequest(
      `The ${what} "${name}" stays, since the config would be invalid without it:\n${error.message}`,
    );
  };
}

function movesHost(name: string, before: Config, after: Config): boolean {
  const hostsIn = ({ providers }: Config) => {
    const provider = providers.get(name);
    return (
      provider && [...originsOf(provider).sort(), provider.tokenUrl && new URL(provider.tokenUrl).origin].join(" ")
    );
  };
  return hostsIn(before) !== hostsIn(after);
}
