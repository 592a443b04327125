import { writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { launchPath } from "../../config/launch.ts";
import { notify } from "../output.ts";
import {
  type ConfigurableAgent,
  type Connection,
  type Invocation,
  KEY_HEADER,
  KEY_VARIABLE,
  type Plan,
  PROJECT_HEADER,
} from "./agent.ts";
import { askAgent } from "./agent-process.ts";
import { extendCatalogue } from "./codex-catalogue.ts";
import { listCodexSessions } from "./codex-sessions.ts";
import { TOML } from "./formats.ts";
import { type Document, readSettings, type Setting, textAt, valueAt } from "./settings.ts";
import { inlineToml } from "./toml-edit.ts";

const BUILT_IN = "openai";
const OURS = "throughline";
/** The most that Codex allows. Its built-in provider cannot be set, and keeps 5. */
const MOST_RETRIES = 100;

export const codex: ConfigurableAgent = {
  command: "codex",
  title: "Codex",
  package: "@openai/codex",
  ownProviderTypes: ["chatgpt", "openai"],
  format: TOML,
  setupNeedsCommand: true,
  addressPath: ["openai_base_url"],
  settingsFile: () => join(codexHome(), "config.toml"),
  savedModel: () => textAt(ownSettings(), ["model"]),
  plan,
  warnings,
  sessions: async () => new Set((await listCodexSessions(codexHome())).map(({ id }) => id)),
  resumeArgs: (thread) => ["resume", thread],

  async launch(connection, args, scratch): Promise<Invocation> {
    const own = ownSettings();
    const goesOn = args.includes("resume") || args.includes("fork");
    const wantsOurs = goesOn ? await beganWithOurs(args, connection.launch.folder) : Boolean(connection.launch.waitMs);
    const { settings, files } = plan(connection, own, scratch, { wantsOurs, isLaunch: true });
    for (const [path, content] of Object.entries(files)) writeFileSync(path, content);
    // The plan names no provider if the user's file has the right one already, but a profile may choose another.
    if (!settings.some(({ path }) => path[0] === "model_provider")) {
      settings.push({ path: ["model_provider"], value: providerOf(own) });
    }
    const overrides = settings.flatMap(({ path, value }) => ["-c", `${path.join(".")}=${inlineToml(value)}`]);
    return { args: [...overrides, ...args], env: connection.key ? { [KEY_VARIABLE]: connection.key } : {} };
  },
};

function codexHome(): string {
  return resolve(process.env.CODEX_HOME || join(homedir(), ".codex"));
}

function ownSettings(): Document {
  return readSettings(codex.settingsFile(), TOML).document;
}

/** Whether the session that is to go on began with our provider. Codex refuses to change a session's provider. */
async function beganWithOurs(args: string[], folder: string | undefined): Promise<boolean> {
  const sessions = await listCodexSessions(codexHome());
  const [last] = sessions
    .filter(
      (session) => args.includes("--last") && session.folder === folder && [BUILT_IN, OURS].includes(session.provider),
    )
    .sort((a, b) => b.updatedAt - a.updatedAt);
  return (sessions.find(({ id }) => args.includes(id)) ?? last)?.provider === OURS;
}

function providerOf(settings: Document): string {
  return textAt(settings, ["model_provider"]) ?? BUILT_IN;
}

/**
 * Codex ties a session for good to the provider that it began with. So we point its built-in provider at the gateway
 * where we can, and sessions pass freely between plain Codex and the gateway. That provider demands a login and takes
 * no extra header or count of retries, so without a login, with a client key or for a night of waiting, ours is
 * selected. Both are defined, so that a session of either kind resumes.
 */
function plan(
  connection: Connection,
  own: Document,
  folder: string,
  { wantsOurs = false, isLaunch = false } = {},
): Plan {
  const { url, launch, waits, withholdsLogin, model, key, project } = connection;
  const usesLogin = !withholdsLogin && (connection.needsLogin || isLoggedIn());
  const provider = usesLogin && !key && !wantsOurs ? BUILT_IN : OURS;
  const retries = waits ? MOST_RETRIES : undefined;
  const ourProvider = {
    name: "Throughline",
    base_url: `${url}${launchPath({ ...launch, retries })}/v1`,
    wire_api: "responses",
    requires_openai_auth: usesLogin,
    // Without this, a model that declares no hosted search gets no search at all.
    supports_standalone_web_search: true,
    ...(retries && { stream_max_retries: retries }),
    ...(project && { http_headers: { [PROJECT_HEADER]: project } }),
    ...keySettings(connection, isLaunch),
  };
  const settings: Setting[] = [
    // The built-in provider always sends the login.
    ...(withholdsLogin
      ? []
      : [{ path: codex.addressPath, value: `${url}${launchPath(launch)}/v1`, leadsToGateway: true }]),
    { path: ["model_providers", OURS], value: ourProvider, leadsToGateway: true },
  ];
  if (provider !== providerOf(own)) settings.push({ path: ["model_provider"], value: provider });
  if (model && model.id !== own.model) settings.push({ path: ["model"], value: model.id });

  const catalogue = buildCatalogue(connection);
  if (catalogue === undefined) {
    if (model?.contextWindow) settings.push({ path: ["model_context_window"], value: model.contextWindow });
    return { settings, files: {} };
  }
  const catalogueFile = join(folder, "codex-models.json");
  settings.push({ path: ["model_catalog_json"], value: catalogueFile, leadsToGateway: true });
  return { settings, files: { [catalogueFile]: catalogue } };
}

/** A launch has the key in its environment, out of sight of `ps`. Started by itself, Codex lacks a connection's. */
function keySettings({ key, isRemote, withholdsLogin }: Connection, isLaunch: boolean): Document {
  if (key === undefined) return {};
  const isInEnvironment = isLaunch || !isRemote;
  // As the provider's own credential, the key leaves no room for the login.
  if (withholdsLogin) return isInEnvironment ? { env_key: KEY_VARIABLE } : { experimental_bearer_token: key };
  return isInEnvironment
    ? { env_http_headers: { [KEY_HEADER]: KEY_VARIABLE } }
    : { http_headers: { [KEY_HEADER]: key } };
}

function isLoggedIn(): boolean {
  return Boolean(process.env.CODEX_API_KEY) || askAgent(codex, ["login", "status"]).status === 0;
}

function buildCatalogue({ models }: Connection): string | undefined {
  const { stdout } = askAgent(codex, ["debug", "models", "--bundled"]);
  try {
    return extendCatalogue(stdout, models);
  } catch {
    notify("This Codex does not print its catalogue, so its picker will lack the gateway's models. --model works.");
    return undefined;
  }
}

async function warnings(before: Document, after: Document): Promise<string[]> {
  const [from, to] = [providerOf(before), providerOf(after)];
  const definesOurs = (settings: Document) => valueAt(settings, ["model_providers", OURS]) !== undefined;
  const removesOurs = definesOurs(before) && !definesOurs(after);
  if (from === to && !removesOurs) return [];

  const sessions = await listCodexSessions(codexHome());
  const begunWith = (name: string) => sessions.filter(({ provider }) => provider === name).map(({ id }) => id);
  const stranded = removesOurs ? begunWith(OURS) : [];
  const hidden = from === to || (from === OURS && removesOurs) ? [] : begunWith(from);
  const notes: string[] = [];
  if (hidden.length > 0) {
    notes.push(
      `Codex lists only the conversations of its current provider, so ${hidden.length} begun with "${from}" will be ` +
        `hidden. None is deleted: \`codex -c model_provider=${from} resume\` lists them.`,
    );
  }
  if (stranded.length > 0) {
    notes.push(
      `These conversations began with the provider "${OURS}", and plain Codex will neither list nor resume them. ` +
        `\`throughline run codex -- resume ID\` still does.\n  ${stranded.join("\n  ")}`,
    );
  }
  return notes;
}
