import { Hono } from "hono";
import { z } from "zod";
import { ROUTE_NAMES, type RouteName, routesSchema } from "../../config/schema.ts";
import { FailureError } from "../../conversation/failure.ts";
import { asFields } from "../../wire/unknown.ts";
import type { Services } from "../services.ts";
import type { ApiEnv } from "./env.ts";
import { readJson } from "./input.ts";
import { noSuch, stillInUse } from "./providers.ts";

export interface RouteView {
  readonly name: RouteName;
  readonly model: string | null;
  readonly about: string;
}

export interface AliasView {
  readonly name: string;
  readonly model: string;
}

const naming = z.strictObject({ model: z.string().trim() });

/** Routes and aliases. Each is a name that stands for a model or a combo. */
export function namesApi({ config }: Pick<Services, "config">): Hono<ApiEnv> {
  const routeView = (name: RouteName): RouteView => ({
    name,
    model: config.current().routes[name] ?? null,
    about: routesSchema.shape[name].description ?? "",
  });

  return new Hono<ApiEnv>()
    .get("/routes", async (c) => {
      await config.reload();
      return c.json({ routes: ROUTE_NAMES.map(routeView) });
    })
    .put("/routes/:name", async (c) => {
      const name = routeNamed(c.req.param("name"));
      const { model } = await readJson(c, naming);
      await config.edit(() => [{ path: ["routes", name], value: model }]);
      return c.json(routeView(name));
    })
    .delete("/routes/:name", async (c) => {
      const name = routeNamed(c.req.param("name"));
      await config.edit(() => [{ path: ["routes", name] }]);
      return c.body(null, 204);
    })
    .get("/aliases", async (c) => {
      await config.reload();
      return c.json({ aliases: [...config.current().aliases].map(([name, model]): AliasView => ({ name, model })) });
    })
    .put("/aliases/:name", async (c) => {
      const name = c.req.param("name");
      const { model } = await readJson(c, naming);
      await config.edit(() => [{ path: ["aliases", name], value: model }]);
      return c.json({ name, model } satisfies AliasView);
    })
    .delete("/aliases/:name", async (c) => {
      const name = c.req.param("name");
      await config
        .edit((written) => {
          if (!Object.hasOwn(asFields(written.aliases) ?? {}, name)) throw noSuch("alias", name);
          return [{ path: ["aliases", name] }];
        })
        .catch(stillInUse("alias", name));
      return c.body(null, 204);
    });
}

function routeNamed(typed: string): RouteName {
  const name = ROUTE_NAMES.find((name) => name === typed.toLowerCase());
  if (name !== undefined) return name;
  const message = `There is no route named "${typed}". The routes are ${ROUTE_NAMES.join(", ")}.`;
  throw new FailureError({ kind: "not_found", message });
}
