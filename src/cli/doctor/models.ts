import type { Config, ProviderConfig } from "../../config/schema.ts";
import { suitsAgents } from "../../providers/facts/agent-models.ts";
import { LocalServers, type ServedModel } from "../../providers/facts/local-servers.ts";
import type { Transport } from "../../providers/transport.ts";
import { capWarning } from "../../routing/unpriced.ts";
import type { ClientKey } from "../../store/records/keys.ts";
import { note, type Verdict } from "./finding.ts";

/** An agent's instructions and tools alone take 10,000 to 20,000 tokens. */
const SMALLEST_WINDOW = 32_000;

const ENLARGE: Readonly<Record<string, string>> = {
  ollama: "Start Ollama with OLLAMA_CONTEXT_LENGTH=65536. It cuts a longer prompt without a word.",
  llamacpp: "Start llama-server with --ctx-size 65536.",
  vllm: "Start vLLM with --max-model-len 65536.",
  lmstudio: "Load the model with a context length of 65536.",
};

/** What would go wrong with a provider's models though it answers. `listed` are the names that it gave. */
export async function checkModels(
  config: Config,
  provider: ProviderConfig,
  listed: readonly string[],
  transport: Transport,
): Promise<Verdict[]> {
  const ids = provider.models.size > 0 ? [...provider.models.keys()] : listed.filter((id) => suitsAgents(id));
  const servers = new LocalServers(transport);
  const served = await Promise.all(ids.map(async (id) => ({ id, ...(await servers.about(provider, id)) })));
  const named = (test: (model: ServedModel) => unknown) => served.filter((one) => one.chats !== false && test(one));
  const small = named(({ contextWindow }) => contextWindow && contextWindow < SMALLEST_WINDOW);
  const unloaded = named((model) => model.windowIsCeiling).filter((model) => !small.includes(model));
  const toolless = named(({ tools }) => tools === false);
  const list = (models: { id: string }[]) => models.map(({ id }) => id).join(", ");
  const enlarge = ENLARGE[provider.preset ?? ""];

  const verdicts: Verdict[] = [];
  if (small.length > 0) {
    const sizes = small.map(({ id, contextWindow }) => `${id} (${contextWindow?.toLocaleString("en")} tokens)`);
    verdicts.push(note(`The window is too small for an agent: ${sizes.join(", ")}.`, enlarge));
  }
  if (unloaded.length > 0) {
    const message = `Not loaded, so the window is not known: ${list(unloaded)}. The default is often 4,096, too small for an agent.`;
    verdicts.push(note(message, enlarge));
  }
  if (toolless.length > 0) verdicts.push(note(`An agent needs tools, which these cannot call: ${list(toolless)}.`));
  if (provider.dailyCapUsd !== undefined) {
    const names = ids.map((id) => `${provider.name}/${id}`);
    const warning = await capWarning(config, { provider: provider.name }, names);
    if (warning) verdicts.push(note(warning));
  }
  return verdicts;
}

export async function checkKeyCaps(config: Config, keys: readonly ClientKey[] = []): Promise<Verdict[]> {
  const verdicts: Verdict[] = [];
  for (const key of keys.filter(({ dailyCapUsd, revokedAt }) => dailyCapUsd !== null && revokedAt === null)) {
    const warning = await capWarning(config, { allowedModels: key.models });
    if (warning) verdicts.push(note(`${key.name || key.id}: ${warning}`));
  }
  return verdicts;
}
