import { writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { notify } from "../output.ts";
import {
  type ConfigurableAgent,
  type Connection,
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

export const codex: ConfigurableAgent = {
  command: "codex",
  title: "Codex",
  package: "@openai/codex",
  ownProviderTypes: ["chatgpt", "openai"],
  format: TOML,
  addressPath: ["openai_base_url"],
  settingsFile: () => join(codexHome(), "config.toml"),
  savedModel: () => textAt(ownSettings(), ["model"]),
  plan,
  warnings,

  launch(connection, args, scratch) {
    const own = ownSettings();
    const { settings, files } = plan(connection, own, scratch);
    for (const [path, content] of Object.entries(files)) writeFileSync(path, content);
    // The plan names no provider if the user's file has the right one already, but a profile may choose another.
    if (!settings.some(({ path }) => path[0] === "model_provider")) {
      settings.push({ path: ["model_provider"], value: providerOf(own) });
    }
    const overrides = settings.flatMap(({ path, value }) => ["-c", `${path.join(".")}=${inlineToml(value)}`]);
    return { args: [...overrides, ...args], env: {} };
  },
};

function codexHome(): string {
  return resolve(process.env.CODEX_HOME || join(homedir(), ".codex"));
}

function ownSettings(): Document {
  return readSettings(codex.settingsFile(), TOML).document;
}

function providerOf(settings: Document): string {
  return textAt(settings, ["model_provider"]) ?? BUILT_IN;
}

/**
 * Codex ties a session for good to the provider that it began with. So we point its built-in provider at the gateway
 * where we can, and sessions pass freely between plain Codex and the gateway. That provider demands a login and takes
 * no extra header, so without a login, or with a client key, ours is selected. Both are always defined, so that a
 * session of either kind resumes.
 */
function plan(connection: Connection, own: Document, folder: string): Plan {
  const { url, model, key, project } = connection;
  const usesLogin = connection.needsLogin || isLoggedIn();
  const provider = usesLogin && !key ? BUILT_IN : OURS;
  const ourProvider = {
    name: "Throughline",
    base_url: `${url}/v1`,
    wire_api: "responses",
    requires_openai_auth: usesLogin,
    ...(key && { env_http_headers: { [KEY_HEADER]: KEY_VARIABLE } }),
    ...(project && { http_headers: { [PROJECT_HEADER]: project } }),
  };
  const settings: Setting[] = [
    { path: codex.addressPath, value: `${url}/v1`, leadsToGateway: true },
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
