import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { launchPath } from "../../config/launch.ts";
import { NO_LOGIN } from "../../providers/credentials.ts";
import { isLoopback } from "../../server/access/origin.ts";
import { notify } from "../output.ts";
import { type ConfigurableAgent, type Connection, KEY_HEADER, type Plan, PROJECT_HEADER } from "./agent.ts";
import { askAgent, findOption, isInstalled } from "./agent-process.ts";
import { STRICT_JSON } from "./formats.ts";
import { bypassProxy, isProxied } from "./proxy.ts";
import { type Document, isDocument, readSettings, type Setting, textAt, valueAt, withSettings } from "./settings.ts";

/** Claude Code picks from these by itself, for titles, summaries, classifiers and sub-agents. */
const TIER_VARIABLES = ["HAIKU", "SONNET", "OPUS", "FABLE"].map((tier) => `ANTHROPIC_DEFAULT_${tier}_MODEL`);
/** With one of these on, Claude Code goes to that cloud and ignores the gateway's address. */
const CLOUD_VARIABLES = ["BEDROCK", "VERTEX", "FOUNDRY"].map((cloud) => `CLAUDE_CODE_USE_${cloud}`);
const TOKEN_PATH = ["env", "ANTHROPIC_AUTH_TOKEN"];
/** How often Claude Code retries one request while its retry watchdog is on. */
const WATCHDOG_RETRIES = 300;

export const claude: ConfigurableAgent = {
  command: "claude",
  title: "Claude Code",
  package: "@anthropic-ai/claude-code",
  ownProviderTypes: ["anthropic"],
  format: STRICT_JSON,
  setupNeedsCommand: false,
  addressPath: ["env", "ANTHROPIC_BASE_URL"],
  settingsFile: () => join(resolve(process.env.CLAUDE_CONFIG_DIR || join(homedir(), ".claude")), "settings.json"),
  savedModel() {
    const own = ownSettings();
    return textAt(environmentOf(own), ["ANTHROPIC_MODEL"]) ?? textAt(own, ["model"]);
  },
  plan,
  // Its conversations are listed and resumed whatever the address.
  warnings: async () => [],
  sessions: async () => sessionsIn(join(dirname(claude.settingsFile()), "projects")),
  resumeArgs: (thread) => ["--resume", thread],

  /**
   * The `env` of the user's settings file beats the real environment, and only `--settings` beats that. Claude Code
   * reads just the last `--settings`, so ours are laid over the user's. They go in a file since they may hold a key.
   */
  launch(connection, args, scratch) {
    warnOfAutoMode(connection, args);
    const option = findOption(args, ["--settings"]);
    const given = option ? readGivenSettings(option.value, scratch) : {};
    const own = ownSettings();
    // Hooks from every source add up, so those of the user's file are not repeated here.
    const { settings } = plan(connection, {
      ...own,
      ...given,
      hooks: given.hooks,
      env: { ...envOf(own), ...envOf(given) },
    });
    const merged = withSettings(given, settings);
    const file = join(scratch, "claude-settings.json");
    writeFileSync(file, JSON.stringify(merged));
    return {
      args: ["--settings", file, ...(option?.without ?? args)],
      env: { ANTHROPIC_BASE_URL: baseUrlOf(connection) },
    };
  },
};

/** Claude Code keeps each conversation as PROJECT/ID.jsonl. */
function sessionsIn(projects: string): Set<string> {
  const files = existsSync(projects) ? readdirSync(projects, { recursive: true, encoding: "utf8" }) : [];
  return new Set(files.filter((file) => file.endsWith(".jsonl")).map((file) => basename(file, ".jsonl")));
}

/** Auto mode is the default, except with `--print`. */
function warnOfAutoMode({ model }: Connection, args: string[]): void {
  const prints = args.includes("-p") || args.includes("--print");
  const chosen =
    findOption(args, ["--permission-mode"])?.value ?? textAt(ownSettings(), ["permissions", "defaultMode"]);
  const isAuto = chosen === undefined ? !prints : chosen === "auto";
  if (!isAuto || model?.checksCalls !== false || args.includes("--dangerously-skip-permissions")) return;
  notify(
    `Auto mode's safety check comes only with Claude. On ${model.id}, Claude Code will ${prints ? "deny" : "ask you about"} ` +
      "each action that needs it. To have a model judge them: `throughline routes set safety MODEL`.",
  );
}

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
    ...(connection.withholdsLogin ? keyAlone(connection) : keyBesideLogin(connection, own)),
    // Without it, Claude Code gives up on any limit that lasts more than a minute.
    CLAUDE_CODE_RETRY_WATCHDOG: connection.waits ? "1" : undefined,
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

  const settings: Setting[] = [{ path: claude.addressPath, value: baseUrlOf(connection), leadsToGateway: true }];
  for (const [name, value] of Object.entries(variables)) {
    if (value !== undefined)
      settings.push({ path: ["env", name], value, leadsToGateway: value === NO_LOGIN || value === connection.key });
  }
  if (model && model.id !== own.model) settings.push({ path: ["model"], value: model.id });
  if (models.length > 0) settings.push({ path: ["modelPicker", "options"], value: pickerRows(connection, own) });
  if (connection.withholdsLogin && own.apiKeyHelper) settings.push({ path: ["apiKeyHelper"], value: "" });
  // Claude Code refuses a hook at a private address other than loopback, and says so after every answer.
  if (isLoopback(new URL(url).hostname)) settings.push({ path: ["hooks", "Stop"], value: stopHooks(connection, own) });
  return { settings, files: {} };
}

function baseUrlOf({ url, launch, waits }: Connection): string {
  return url + launchPath({ ...launch, retries: waits ? WATCHDOG_RETRIES : undefined });
}

function keyBesideLogin(connection: Connection, own: Document) {
  const existing = textAt(environmentOf(own), ["ANTHROPIC_CUSTOM_HEADERS"]);
  return {
    ANTHROPIC_CUSTOM_HEADERS: customHeaders(connection, existing),
    // A token of ours would take the place of the user's login.
    ANTHROPIC_AUTH_TOKEN: connection.needsLogin || hasCredential(own) ? undefined : NO_LOGIN,
  };
}

/**
 * The client key takes both headers in which a login travels: a token replaces only a plan's login, and a key that was
 * saved by `/login` would still go in `x-api-key`. The user's own headers are left out, since they may hold a secret.
 */
function keyAlone(connection: Connection) {
  return {
    ANTHROPIC_AUTH_TOKEN: connection.key,
    ANTHROPIC_API_KEY: "",
    ANTHROPIC_CUSTOM_HEADERS: customHeaders(connection, `x-api-key: ${connection.key}`),
  };
}

/** The gateway answers this hook with the thread's moves, which Claude Code shows and keeps out of the history. */
function stopHooks({ url, key }: Connection, own: Document): unknown[] {
  const saved = valueAt(own, ["hooks", "Stop"]);
  const hook = { type: "http", url: `${url}/notices`, timeout: 5, ...(key && { headers: { [KEY_HEADER]: key } }) };
  return [...(Array.isArray(saved) ? saved : []), { hooks: [hook] }];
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
  if (!isInstalled(claude)) return false;
  // A login may be in the system's keychain, so only Claude Code can tell. It must not count our own placeholder.
  const hasPlaceholder = textAt(ownSettings(), TOKEN_PATH) === NO_LOGIN;
  return askAgent(claude, [...(hasPlaceholder ? ["--setting-sources=local"] : []), "auth", "status"]).status === 0;
}
