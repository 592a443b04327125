import { Hono } from "hono";
import { rulesFor } from "../../config/projects.ts";
import { type ProjectRule, projectSchema } from "../../config/schema.ts";
import { asFields } from "../../wire/unknown.ts";
import type { Services } from "../services.ts";
import type { ApiEnv } from "./env.ts";
import { readJson } from "./input.ts";
import { noSuch } from "./providers.ts";

export type ProjectView = Omit<ProjectRule, "folders">;

export const projectView = ({ folders, ...view }: ProjectRule): ProjectView => view;

/** Project rules. With `?at=`, only those that hold for one project or folder, innermost first. */
export function projectsApi({ config }: Pick<Services, "config">): Hono<ApiEnv> {
  return new Hono<ApiEnv>()
    .get("/projects", async (c) => {
      await config.reload();
      const at = c.req.query("at");
      const rules = at === undefined ? config.current().projects : rulesFor(config.current(), at);
      return c.json({ projects: rules.map(projectView) });
    })
    .put("/projects/:name", async (c) => {
      const name = c.req.param("name").trim();
      const rule = await readJson(c, projectSchema);
      const { allow, memory, routes } = rule;
      const value = { allow, memory, routes: Object.keys(routes).length > 0 ? routes : undefined };
      await config.edit(() => [{ path: ["projects", name], value }]);
      return c.json({ name, ...rule } satisfies ProjectView);
    })
    .delete("/projects/:name", async (c) => {
      const name = c.req.param("name");
      await config.edit((written) => {
        if (!Object.hasOwn(asFields(written.projects) ?? {}, name)) throw noSuch("project rule", name);
        return [{ path: ["projects", name] }];
      });
      return c.body(null, 204);
    });
}
