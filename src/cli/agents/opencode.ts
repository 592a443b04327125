import { parse as parseJsonc } from "jsonc-parser";
import { launchPath } from "../../config/launch.ts";
import { NO_LOGIN } from "../../providers/credentials.ts";
import { type Agent, KEY_HEADER, type ListedModel, PROJECT_HEADER } from "./agent.ts";
import { isDocument, type Setting, withSettings } from "./settings.ts";

const PROVIDER = "throughline";
/** opencode wants both limits or neither. This is the most that it asks of any model. */
const DEFAULT_OUTPUT_TOKENS = 32_000;

export const opencode: Agent = {
  command: "opencode",
  title: "opencode",
  package: "opencode-ai",
  // The gateway is one more provider beside opencode's own, which keep their logins and do not pass through it.
  ownProviderTypes: [],
  savedModel: () => undefined,
  resumeArgs: (thread) => ["--session", thread],

  launch({ url, launch, models, model, key, project }, args) {
    const provider = {
      name: "Throughline",
      // The Responses client: over Chat Completions, opencode drops encrypted reasoning.
      npm: "@ai-sdk/openai",
      options: {
        baseURL: `${url}${launchPath(launch)}/v1`,
        apiKey: NO_LOGIN,
        headers: { [KEY_HEADER]: key, [PROJECT_HEADER]: project },
      },
      models: Object.fromEntries(models.map((listed) => [listed.id, describe(listed)])),
    };
    const settings: Setting[] = [{ path: ["provider", PROVIDER], value: provider }];
    if (model) {
      const value = `${PROVIDER}/${model.id}`;
      settings.push({ path: ["model"], value }, { path: ["small_model"], value });
    }
    const inherited: unknown = parseJsonc(process.env.OPENCODE_CONFIG_CONTENT ?? "");
    const config = withSettings(isDocument(inherited) ? inherited : {}, settings);
    return { args, env: { OPENCODE_CONFIG_CONTENT: JSON.stringify(config) } };
  },
};

function describe(model: ListedModel) {
  const { id, contextWindow, maxOutputTokens = DEFAULT_OUTPUT_TOKENS, images = true } = model;
  // opencode compacts once the history reaches the window less the output limit, so that must leave room.
  const limit = contextWindow && { context: contextWindow, output: Math.min(maxOutputTokens, contextWindow >> 1) };
  const modalities = { input: images ? ["text", "image", "pdf"] : ["text"], output: ["text"] };
  return { name: id, limit, attachment: images, modalities, ...reasoningOf(model) };
}

function reasoningOf({ reasoning, efforts = ["low", "medium", "high"] }: ListedModel) {
  if (!reasoning) return {};
  return {
    reasoning,
    // opencode's client sends an effort only under the names of OpenAI's own models, unless it is forced to.
    options: { forceReasoning: true, reasoningEffort: efforts.includes("medium") ? "medium" : "high" },
    variants: Object.fromEntries(efforts.map((effort) => [effort, { reasoningEffort: effort }])),
  };
}
