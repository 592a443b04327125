import type { Change } from "../config/document.ts";
import { ConfigError } from "../config/mistakes.ts";
import { resolveConfig } from "../config/resolve.ts";
import type { Config, RouteName } from "../config/schema.ts";
import { cataloguedModels } from "../providers/catalogue.ts";
import type { Fields } from "../wire/unknown.ts";
import type { Interview } from "./ask.ts";
import { notify, print } from "./output.ts";

const QUESTIONS: [RouteName, string][] = [
  ["side", "A cheap model for titles and other side requests"],
  ["search", "A model that searches the web for those that cannot"],
  ["vision", "A model that describes images for those that cannot see"],
  ["safety", "A model that judges commands in Claude Code's auto mode, where the provider does not"],
];

/** How vendors name their small models. */
const SMALL = /(haiku|luna|-mini|flash)(-[\d-]+)?$/;

/** Offers each route that is unset. Every one may be skipped, so none spends money unless the user names a model. */
export async function askRoutes(asking: Interview, written: Fields): Promise<Change[]> {
  const config = resolveConfig(written);
  const open = QUESTIONS.filter(([route]) => config.routes[route] === undefined);
  if (open.length === 0 || config.providers.size === 0) return [];
  const examples = smallModels(config).join(" or ") || "provider/model";
  print(
    `Some jobs can go to a model of their own, such as ${examples}. Enter skips one; \`throughline routes\` sets it later.`,
  );

  const changes: Change[] = [];
  for (const [route, question] of open) {
    const model = await askModel(asking, question, (model) =>
      resolveConfig({ ...written, routes: { [route]: model } }),
    );
    if (model) changes.push({ path: ["routes", route], value: model });
  }
  return changes;
}

function smallModels({ providers }: Config): string[] {
  return [...providers.values()]
    .filter(({ auth }) => auth === "keys")
    .flatMap((provider) => {
      const newest = cataloguedModels(provider).find((id) => SMALL.test(id));
      return newest === undefined ? [] : [`${provider.name}/${newest}`];
    })
    .slice(0, 3);
}

async function askModel(asking: Interview, question: string, check: (model: string) => unknown): Promise<string> {
  for (;;) {
    const model = await asking.askOptional(question);
    try {
      if (model !== "") check(model);
      return model;
    } catch (error) {
      if (!(error instanceof ConfigError)) throw error;
      notify(error.message);
    }
  }
}
