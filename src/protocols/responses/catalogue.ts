import type { Fields } from "../../wire/unknown.ts";
import { codexAbilities } from "./model-abilities.ts";

export interface CatalogueModel {
  /** The name to ask for. */
  readonly id: string;
  readonly displayName?: string;
  readonly contextWindow?: number;
  readonly images?: boolean;
  readonly efforts?: readonly string[];
  /** The Codex backend's own entry. */
  readonly codexEntry?: Fields;
}

/** Codex refuses the whole catalogue if one entry has no system prompt, and uses it in place of its own. */
const INSTRUCTIONS = `You are a coding agent in the user's terminal, working on their files through the tools you are given.

- Carry the task through to its end. Ask only when you cannot find out or reasonably assume.
- Read the code before you change it. Follow its conventions and any AGENTS.md that applies.
- Edit files with apply_patch. Keep to what the task needs, and leave changes that you did not make alone.
- Do not commit, push or run destructive commands unless the user asks for that.
- Check your work with the project's own tests or build where you can.
- Say briefly what you are about to do. At the end, say what changed, how you checked it, and what is left.`;

/** The `models` that Codex reads from `GET /v1/models`. They replace its bundled ones, so each model needs an entry. */
export function codexCatalogue(models: readonly CatalogueModel[]): Fields[] {
  const theirs = models.map(({ codexEntry }) => codexEntry).filter((entry) => entry !== undefined);
  const entries = new Map(theirs.map((entry) => [entry.slug, entry]));
  for (const model of models) {
    const { id, displayName = id, codexEntry } = model;
    if (codexEntry !== undefined || entries.has(id)) continue;
    // The same model at another provider keeps the prompt and the tools that it was trained on.
    const same = theirs.find(({ slug }) => slug === id.slice(id.indexOf("/") + 1));
    const priority = 1000 + entries.size;
    entries.set(id, { ...(same ?? plainEntry(model)), slug: id, display_name: displayName, priority });
  }
  return [...entries.values()];
}

function plainEntry(model: CatalogueModel): Fields {
  return {
    visibility: "list",
    supported_in_api: true,
    context_window: model.contextWindow,
    default_reasoning_level: "medium",
    ...codexAbilities(model),
    support_verbosity: false,
    shell_type: "unified_exec",
    apply_patch_tool_type: "freeform",
    truncation_policy: { mode: "tokens", limit: 10_000 },
    experimental_supported_tools: [],
    base_instructions: INSTRUCTIONS,
  };
}
