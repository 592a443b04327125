import { KEYED_PROVIDERS, PRESET_NAMES, PRESETS, type Preset } from "../config/presets.ts";
import type { ProviderInput } from "../config/schema.ts";
import type { Interview } from "./ask.ts";
import { notify } from "./output.ts";

/** A provider that `init` can add. */
export interface Offer {
  readonly name: string;
  readonly about: string;
  /** Asks whatever this provider needs. */
  settle(asking: Interview): Promise<ProviderInput>;
}

const ADDRESSES: Partial<Record<Preset, string>> = {
  azure: "https://NAME.openai.azure.com/openai/v1",
  foundry: "https://NAME.services.ai.azure.com",
};

const isSet = (variable: string | undefined) => Boolean(variable && process.env[variable]?.trim());

/** Listed in full, and numbered. Scripts answer by these numbers, so their order stays. */
export const COMMON_OFFERS: readonly Offer[] = [
  { name: "chatgpt", about: "Codex's own ChatGPT login", settle: async () => ({ type: "chatgpt" }) },
  { name: "claude", about: "Claude Code's own login", settle: async () => ({ type: "anthropic", auth: "forward" }) },
  ...KEYED_PROVIDERS.map(({ name, variables, settings }): Offer => {
    const found = variables.find(isSet);
    return {
      name,
      about: found ? `the key in $${found}` : "an API key",
      settle: async (asking) => ({
        ...settings,
        apiKey: found ? `$${found}` : await askKey(asking, name, variables[0]),
      }),
    };
  }),
  ...(["azure", "ollama", "vllm", "llamacpp"] as const).map(offerOf),
  {
    name: "custom",
    about: "any other Chat Completions server",
    settle: async (asking) => ({
      type: "chat",
      baseUrl: await askUrl(asking, "Its address, with the /v1"),
      apiKey: (await asking.askSecret("Its key, if it takes one (not shown)")) || undefined,
    }),
  },
];

/** Never suggested for a variable alone: a plan and a price per token often share one, and `HF_TOKEN` has other uses. */
export const OTHER_PRESETS = PRESET_NAMES.filter((preset) => !COMMON_OFFERS.some(({ name }) => name === preset));
export const OFFERS: readonly Offer[] = [...COMMON_OFFERS, ...OTHER_PRESETS.map(offerOf)];

/** The providers that need no further answer. */
export function readyNames(): string[] {
  const keyed = KEYED_PROVIDERS.filter(({ variables }) => variables.some(isSet));
  return ["chatgpt", "claude", ...keyed.map(({ name }) => name)];
}

function offerOf(preset: Preset): Offer {
  const { title, kind } = PRESETS[preset];
  return {
    name: preset,
    about: kind === "local" ? `${title}, a server of your own` : title,
    settle: async (asking) => ({
      preset,
      ...(await askAddress(asking, preset)),
      ...(await askCredential(asking, preset)),
    }),
  };
}

async function askAddress(asking: Interview, preset: Preset): Promise<ProviderInput> {
  const { kind, baseUrl } = PRESETS[preset];
  const { env } = process;
  if (kind === "local") return { baseUrl: await askUrl(asking, `The address of ${preset}`, baseUrl) };
  if (preset in ADDRESSES) return { baseUrl: await askUrl(asking, `Its address, as ${ADDRESSES[preset]}`) };
  if (preset === "bedrock") return { region: await askWord(asking, "Its AWS region", env.AWS_REGION || "us-east-1") };
  if (preset !== "vertex") return {};
  const project = await askWord(asking, "The id of its Google Cloud project", env.GOOGLE_CLOUD_PROJECT);
  return { project, region: await askWord(asking, "Its region", env.CLOUD_ML_REGION || "global") };
}

async function askCredential(asking: Interview, preset: Preset): Promise<ProviderInput> {
  const { kind, keyVariable, terms } = PRESETS[preset];
  if (terms) notify(`${preset}: ${terms}`);
  if (keyVariable === undefined) return {};
  if (preset === "azure") {
    const apiKey = await askKey(asking, 'azure, or "entra" for this machine\'s sign-in', keyVariable);
    return apiKey.toLowerCase() === "entra" ? { auth: "entra" } : { apiKey };
  }
  if (kind !== "cloud" || isSet(keyVariable)) return { apiKey: await askKey(asking, preset, keyVariable) };
  const question = `The key for ${preset} (not shown), or Enter to use this machine's sign-in`;
  return { apiKey: (await asking.askSecret(question)) || undefined };
}

async function askKey(asking: Interview, name: string, variable: string): Promise<string> {
  return (await asking.askSecret(`The key for ${name} (not shown), or Enter to read $${variable}`)) || `$${variable}`;
}

async function askWord(asking: Interview, question: string, fallback?: string): Promise<string> {
  for (;;) {
    const answer = await asking.ask(question, fallback);
    if (/^[a-z\d][a-z\d.:-]*$/i.test(answer)) return answer;
    notify("That should be one word of letters, digits and dashes.");
  }
}

async function askUrl(asking: Interview, question: string, fallback?: string): Promise<string> {
  for (;;) {
    const answer = await asking.ask(question, fallback);
    if (/^https?:\/\//i.test(answer) && URL.canParse(answer)) return answer;
    notify("That is not an address. It should begin with http:// or https://.");
  }
}
