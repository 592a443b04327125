import { Hono } from "hono";
import { z } from "zod";
import type { ComboConfig, Config } from "../../config/schema.ts";
import { asFields } from "../../wire/unknown.ts";
import type { Services } from "../services.ts";
import type { ApiEnv } from "./env.ts";
import { readJson } from "./input.ts";
import { noSuch, stillInUse } from "./providers.ts";

export interface ComboView extends ComboConfig {
  readonly name: string;
}

export interface ComboList {
  readonly combos: readonly ComboView[];
  readonly aliases: Readonly<Record<string, string>>;
  readonly routes: Config["routes"];
}

export function combosApi({ config }: Pick<Services, "config">): Hono<ApiEnv> {
  return new Hono<ApiEnv>()
    .get("/combos", async (c) => {
      await config.reload();
      const { combos, aliases, routes } = config.current();
      const views = [...combos].map(([name, combo]) => ({ name, ...combo }));
      return c.json({ combos: views, aliases: Object.fromEntries(aliases), routes } satisfies ComboList);
    })
    .put("/combos/:name", async (c) => {
      const name = c.req.param("name");
      const value = await readJson(c, z.record(z.string(), z.unknown()));
      const saved = await config.edit(() => [{ path: ["combos", name], value }]);
      return c.json({ name, ...saved.combos.get(name) });
    })
    .delete("/combos/:name", async (c) => {
      const name = c.req.param("name");
      await config
        .edit((written) => {
          if (!Object.hasOwn(asFields(written.combos) ?? {}, name)) throw noSuch("combo", name);
          return [{ path: ["combos", name] }];
        })
        .catch(stillInUse("combo", name));
      return c.body(null, 204);
    });
}
