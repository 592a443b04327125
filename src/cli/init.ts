import { join } from "node:path";
import type { Change } from "../config/document.ts";
import { openHome } from "../config/home.ts";
import { detectProviders, KEYED_PROVIDERS, PRESETS } from "../config/presets.ts";
import { configJsonSchema, type ProviderInput } from "../config/schema.ts";
import { openConfigSource } from "../config/source.ts";
import { replaceFile } from "../config/write-file.ts";
import { asFields } from "../wire/unknown.ts";
import { type Interview, interview } from "./ask.ts";
import { formatTable, notify, print } from "./output.ts";

const SCHEMA_FILE = "config.schema.json";

interface Offer {
  name: string;
  about: string;
  /** Asks whatever this provider needs. */
  settle(asking: Interview): Promise<ProviderInput>;
}

const OFFERS: Offer[] = [
  { name: "chatgpt", about: "Codex's own ChatGPT login", settle: async () => ({ type: "chatgpt" }) },
  { name: "claude", about: "Claude Code's own login", settle: async () => ({ type: "anthropic", auth: "forward" }) },
  ...KEYED_PROVIDERS.map(({ name, variables, settings }): Offer => {
    const found = variables.find((variable) => process.env[variable]?.trim());
    return {
      name,
      about: found ? `the key in $${found}` : "an API key",
      settle: async (asking) => ({
        ...settings,
        apiKey: found ? `$${found}` : await askKey(asking, name, variables[0]),
      }),
    };
  }),
  {
    name: "azure",
    about: "an Azure OpenAI resource",
    settle: async (asking) => ({
      preset: "azure",
      baseUrl: await askUrl(asking, "Its address, as https://NAME.openai.azure.com/openai/v1"),
      apiKey: await askKey(asking, "azure", "AZURE_OPENAI_API_KEY"),
    }),
  },
  ...(["ollama", "vllm", "llamacpp"] as const).map(
    (preset): Offer => ({
      name: preset,
      about: "a server of your own",
      settle: async (asking) => ({
        preset,
        baseUrl: await askUrl(asking, `The address of ${preset}`, PRESETS[preset].baseUrl),
      }),
    }),
  ),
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

/** Writes the config from the user's answers. A file that exists is added to, and keeps all that it has. */
export async function init({ yes }: { yes?: boolean }): Promise<void> {
  const home = openHome();
  const source = openConfigSource({ home });
  try {
    const written = source.written();
    const existing = Object.keys(asFields(written.providers) ?? {});
    const detected = existing.length > 0 ? {} : detectProviders(process.env);
    const changes = yes
      ? Object.entries(detected).map(([name, value]) => ({ path: ["providers", name], value }))
      : await interview((asking) => askChanges(asking, existing, written.memory === undefined));

    const schema = written.$schema === undefined ? [{ path: ["$schema"], value: `./${SCHEMA_FILE}` }] : [];
    const config = await source.edit(() => [...schema, ...changes]);
    replaceFile(join(home.dir, SCHEMA_FILE), `${JSON.stringify(configJsonSchema(), null, 2)}\n`);
    for (const warning of config.warnings) notify(warning);
    print(`${home.configFile} has these providers: ${[...config.providers.keys()].join(", ")}.`);
    print("Next: `throughline doctor` checks them, and `throughline run codex` (or claude, or opencode) uses them.");
  } finally {
    source.close();
  }
}

async function askChanges(asking: Interview, existing: string[], asksMemory: boolean): Promise<Change[]> {
  const offers = OFFERS.filter(({ name }) => !existing.includes(name));
  if (existing.length > 0) print(`Already in the config: ${existing.join(", ")}.`);
  print(
    formatTable(offers, [
      { title: "", value: (offer) => offers.indexOf(offer) + 1, align: "right" },
      { title: "provider", value: ({ name }) => name },
      { title: "uses", value: ({ about }) => about },
    ]),
  );
  const changes: Change[] = [];
  for (const { name, settle } of await askOffers(asking, offers, existing.length > 0 ? [] : readyNames())) {
    changes.push({ path: ["providers", name], value: await settle(asking) });
  }
  if (asksMemory) {
    const enabled = await asking.confirm("Store conversations in the gateway, so that agents can recall them later?");
    changes.push({ path: ["memory"], value: { enabled } });
  }
  return changes;
}

/** The providers that need no further answer. */
function readyNames(): string[] {
  const keyed = KEYED_PROVIDERS.filter(({ variables }) => variables.some((variable) => process.env[variable]?.trim()));
  return ["chatgpt", "claude", ...keyed.map(({ name }) => name)];
}

async function askOffers(asking: Interview, offers: Offer[], suggested: string[]): Promise<Offer[]> {
  const find = (word: string) => offers.find(({ name }, index) => word === name || word === String(index + 1));
  for (;;) {
    const answer = await asking.ask("Providers to add, by name or number", suggested.join(" "));
    const words = answer.toLowerCase().match(/[^\s,;，、]+/g) ?? [];
    const unknown = words.find((word) => !find(word));
    if (unknown === undefined) return [...new Set(words.flatMap((word) => find(word) ?? []))];
    notify(`"${unknown}" is not in the list.`);
  }
}

async function askKey(asking: Interview, name: string, variable: string): Promise<string> {
  return (await asking.askSecret(`The key for ${name} (not shown), or Enter to read $${variable}`)) || `$${variable}`;
}

async function askUrl(asking: Interview, question: string, fallback?: string): Promise<string> {
  for (;;) {
    const answer = await asking.ask(question, fallback);
    if (/^https?:\/\//i.test(answer) && URL.canParse(answer)) return answer;
    notify("That is not an address. It should begin with http:// or https://.");
  }
}
