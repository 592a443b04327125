import { z } from "zod";
import { codexAbilities } from "../../protocols/responses/model-abilities.ts";
import type { ListedModel } from "./agent.ts";

const Entry = z.looseObject({ slug: z.string(), priority: z.number() });
const Catalogue = z.object({ models: z.tuple([Entry], Entry) });
type Entry = z.infer<typeof Entry>;

/**
 * Codex's own catalogue with our models added. A catalogue replaces the bundled one whole, and every entry must carry
 * a system prompt, which replaces Codex's. So ours borrow the prompt from the Codex that is installed.
 *
 * @param bundledJson what `codex debug models --bundled` prints
 */
export function extendCatalogue(bundledJson: string, models: ListedModel[]): string {
  const bundled = Catalogue.parse(JSON.parse(bundledJson)).models;
  // The other prompts describe tools that only OpenAI's newest models are trained on.
  const general = bundled.find((entry) => !entry.tool_mode && !entry.use_responses_lite) ?? bundled[0];
  const lastPriority = Math.max(...bundled.map(({ priority }) => priority));
  const added = models
    .filter(({ id }) => !bundled.some(({ slug }) => slug === id))
    .map((model, index) => ({
      ...(bundled.find(({ slug }) => model.id.endsWith(`/${slug}`)) ?? foreignEntry(model, general)),
      slug: model.id,
      display_name: model.id,
      description: `${model.name}, through Throughline`,
      visibility: "list",
      supported_in_api: true,
      priority: lastPriority + 1 + index,
      upgrade: null,
      availability_nux: null,
    }));
  return JSON.stringify({ models: [...bundled, ...added] });
}

function foreignEntry({ contextWindow, efforts, images }: ListedModel, general: Entry) {
  return {
    base_instructions: general.base_instructions,
    model_messages: general.model_messages,
    shell_type: general.shell_type,
    apply_patch_tool_type: general.apply_patch_tool_type,
    truncation_policy: general.truncation_policy,
    ...codexAbilities({ efforts, images }),
    support_verbosity: false,
    experimental_supported_tools: [],
    context_window: contextWindow,
    max_context_window: contextWindow,
  };
}
