import { existsSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { NO_LOGIN } from "../../providers/credentials.ts";
import { type ConfigurableAgent, type Connection, KEY_HEADER, type Plan, PROJECT_HEADER } from "./agent.ts";
import { askAgent, findOption } from "./agent-process.ts";
import { STRICT_JSON } from "./formats.ts";
import { bypassProxy, isProxied } from "./proxy.ts";
import { type Document, isDocument, readSettings, type Setting, textAt, valueAt, withSettings } from "./settings.ts";

/** Claude Code picks from these by itself, for titles, summaries, classifiers and sub-agents. */
const TIER_VARIABLES = ["HAIKU", "SONNET", "OPUS", "FABLE"].map((tier) => `ANTHROPIC_DEFAULT_${tier}_MODEL`);
/** With one of these on, Claude Code goes to that cloud and ignores the gateway's address. */
const CLOUD_VARIABLES = ["BEDROCK", "VERTEX", "FOUNDRY"].map((cloud) => `CLAUDE_CODE_USE_${cloud}`);
const TOKEN_PATH = ["env", "ANTHROPIC_AUTH_TOKEN"];

export const claude: ConfigurableAgent = {
  command: "claude",
  title: "Claude Code",
  package: "@anthropic-ai/claude-code",
  ownProviderTypes: ["anthropic"],
  format: STRICT_JSON,
  addressPath: ["env", "ANTHROPIC_BASE_URL"],
  settingsFile: () => join(resolve(process.env.CLAUDE_CONFIG_DIR || join(homedir(), ".claude")), "settings.json"),
  savedModel() {
    const own = ownSettings();
    return textAt(environmentOf(own), ["ANTHROPIC_MODEL"]) ?? textAt(own, ["model"]);
  },
  plan,
  // Its conversations are listed and resumed whatever the address.
  warnings: async () => [],

  /**
   * The `env` of the user's settings file beats the real environment, and only `--settings` beats that. Claude Code
   * reads just the last `--settings`, so ours are laid over the user's. They go in a file since they may hold a key.
   */
  launch(connection, args, scratch) {
    const option = findOption(args, ["--settings"]);
    const given = option ? readGivenSettings(option.value, scratch) : {};
    const own = ownSettings();
    const { settings } = plan(connection, { ...own, ...given, env: { ...envOf(own), ...envOf(given) } });
    const merged = withSettings(given, settings);
    const file = join(scratch, "claude-settings.json");
    writeFileSync(file, JSON.stringify(merged));
    return { args: ["--settings", file, ...(option?.without ?? args)], env: { ANTHROPIC_BASE_URL: connection.url } };
  },
};

function ownSettings(): Document {
  return readSettings(claude.settingsFile(), STRICT_JSON).document;
}

/** The option's value is a path, or the JSON itself. */
function readGivenSettings(value: string, scratch: string): Document {
  const isInline = value.trimStart().startsWith("{");
  const path = isInline ? join(scratch, "--settings") : value;
  if (isInline) writeFileSync(path, value);
  if (!existsSync(path)) throw new Error(`The settings file ${path} does not exist.`);
  return readSettings(path, STRICT_JSON).document;
}

function envOf(settings: Document): Document {
  return isDocument(settings.env) ? settings.env : {};
}

function environmentOf(settings: Document): Document {
  return { ...process.env, ...envOf(settings) };
}

function plan(connection: Connection, own: Document): Plan {
  const { url, model, models } = connection;
  const environment = environmentOf(own);
  const clouds = CLOUD_VARIABLES.filter((name) => environment[name]);
  const variables: Record<string, string | undefined> = {
    CLAUDE_CODE_GATEWAY_HINT_HEADERS: "1",
    ANTHROPIC_CUSTOM_HEADERS: customHeaders(connection, textAt(environment, ["ANTHROPIC_CUSTOM_HEADERS"])),
    // A token of ours would take the place of the user's login.
    ANTHROPIC_AUTH_TOKEN: connection.needsLogin || hasCredential(own) ? undefined : NO_LOGIN,
    // Where it is set, this beats the `model` setting.
    ANTHROPIC_MODEL: environment.ANTHROPIC_MODEL ? model?.id : undefined,
    ...(isProxied(url, environment) && bypassProxy(url, environment)),
  };
  for (const name of clouds) variables[name] = "0";
  if (model && !(model.protocol === "messages" && model.id.includes("claude"))) {
    // Claude Code takes a model that it does not know to have a window of a million tokens.
    variables.CLAUDE_CODE_MAX_CONTEXT_TOKENS = model.contextWindow?.toString();
    for (const name of TIER_VARIABLES) variables[name] = process.env[name] || model.id;
  }

  const settings: Setting[] = [{ path: claude.addressPath, value: url, leadsToGateway: true }];
  for (const [name, value] of Object.entries(variables)) {
    if (value !== undefined) settings.push({ path: ["env", name], value, leadsToGateway: value === NO_LOGIN });
  }
  if (model && model.id !== own.model) settings.push({ path: ["model"], value: model.id });
  if (models.length > 0) settings.push({ path: ["modelPicker", "options"], value: pickerRows(connection, own) });
  return { settings, files: {} };
}

/** Claude Code's own discovery of a gateway's models keeps only names that begin with "claude" or "anthropic". */
function pickerRows({ models }: Connection, own: Document): unknown[] {
  const saved = valueAt(own, ["modelPicker", "options"]);
  const rows: unknown[] = Array.isArray(saved) ? saved : [];
  const missing = models.filter(({ id }) => !rows.some((row) => textAt(row, ["model"]) === id));
  return [
    ...rows,
    ...missing.map(({ id, name }) => ({ model: id, label: id, description: `${name}, through Throughline` })),
  ];
}

function customHeaders({ key, project }: Connection, existing = ""): string | undefined {
  const ours = Object.entries({ [KEY_HEADER]: key, [PROJECT_HEADER]: project }).filter(([, value]) => value);
  if (ours.length === 0) return undefined;
  const isReplaced = (line: string) => ours.some(([name]) => line.toLowerCase().startsWith(`${name}:`));
  const kept = existing.split(/\r?\n/).filter((line) => line && !isReplaced(line));
  return [...kept, ...ours.map(([name, value]) => `${name}: ${value}`)].join("\n");
}

function hasCredential(own: Document): boolean {
  const environment = environmentOf(own);
  if (own.apiKeyHelper || environment.ANTHROPIC_API_KEY) return true;
  if (environment.ANTHROPIC_AUTH_TOKEN) return environment.ANTHROPIC_AUTH_TOKEN !== NO_LOGIN;
  // Claude Code would count a cloud's credentials, which are of no use here.
  if (CLOUD_VARIABLES.some((name) => /^(1|true)$/i.test(String(environment[name])))) return false;
  // A login may be in the system's keychain, so only Claude Code can tell. It must not count our own placeholder.
  const hasPlaceholder = textAt(ownSettings(), TOKEN_PATH) === NO_LOGIN;
  return askAgent(claude, [...(hasPlaceholder ? ["--setting-sources=local"] : []), "auth", "status"]).status === 0;
}
