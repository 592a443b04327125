import { asFields } from "../wire/unknown.ts";
import { parseAsMeant } from "./as-meant.ts";
import { holdSecretsOf } from "./held-secrets.ts";
import { ConfigError, describeMistake, type KeyPath, type Mistake, mistakesOf } from "./mistakes.ts";
import { detectProviders } from "./presets.ts";
import { resolveProjects, unmatchedPatterns } from "./projects.ts";
import { expand, type Findings } from "./provider-reader.ts";
import { resolveProvider } from "./resolve-provider.ts";
import { type ComboConfig, type Config, type ConfigFile, fileSchema, retentionSchema } from "./schema.ts";

/** Checks a parsed config, applies the defaults and reads its variables. Throws a `ConfigError` with every mistake. */
export function resolveConfig(
  input: unknown,
  env: NodeJS.ProcessEnv = process.env,
  describe: (mistake: Mistake) => string = describeMistake,
): Config {
  const refusal = (mistakes: Mistake[]) => new ConfigError(mistakes.map(describe).join("\n"));
  const fields = asFields(input);
  if (fields === undefined) throw refusal([{ path: [], message: "expected an object" }]);
  const { nativeReasoningRetention, providers = detectProviders(env), ...rest } = fields;
  const parsed = parseAsMeant(fileSchema, { ...rest, providers });
  if (!parsed.success) throw refusal(mistakesOf(parsed.error.issues));

  const file = parsed.data;
  const findings: Findings = { mistakes: [], warnings: [] };
  const config = {
    providers: mapOf(file.providers ?? {}, (provider, name) => resolveProvider(name, provider, env, findings)),
    combos: mapOf(file.combos, resolveCombo),
    aliases: mapOf(file.aliases, (model) => model),
    routes: file.routes,
    projects: resolveProjects(file.projects, findings),
    nativeReasoningRetention: resolveRetention(nativeReasoningRetention, findings),
    compaction: file.compaction,
    memory: file.memory,
    capture: file.capture,
    timeouts: file.timeouts,
    limits: file.limits,
    store: resolveStore(file.store, env, findings),
    detected: fields.providers === undefined,
  };
  findings.mistakes.push(...brokenNames(config));
  findings.warnings.push(...unmatchedPatterns(config));
  if (findings.mistakes.length > 0) throw refusal(findings.mistakes);
  holdSecretsOf(config);
  return { ...config, warnings: findings.warnings.map(describe) };
}

function mapOf<From, To>(record: Record<string, From>, convert: (value: From, key: string) => To): Map<string, To> {
  return new Map(Object.entries(record).map(([key, value]) => [key, convert(value, key)]));
}

function resolveCombo({ targets, ...rest }: ConfigFile["combos"][string]): ComboConfig {
  return { ...rest, targets: targets.map((model) => (typeof model === "string" ? { model, weight: 1 } : model)) };
}

/** A mistake here must not leave the last good value in force, since that could be "on". */
function resolveRetention(input: unknown, findings: Findings): Config["nativeReasoningRetention"] {
  const { data, error } = retentionSchema.nullish().safeParse(input);
  for (const { path, message } of mistakesOf(error?.issues ?? [], ["nativeReasoningRetention"])) {
    findings.warnings.push({ path, message: `${message}; both switches count as off` });
  }
  return { modelSwitch: data?.modelSwitch ?? false, accountSwitch: data?.accountSwitch ?? false };
}

function resolveStore(store: ConfigFile["store"], env: NodeJS.ProcessEnv, findings: Findings): Config["store"] {
  if (store.url === undefined) return {};
  const url = expand(store.url, env);
  if (url === undefined || !/^postgres(ql)?:\/\//.test(url)) {
    const message = url ? "expected a postgres:// URL" : `${store.url} is not set in the gateway's environment`;
    findings.mistakes.push({ path: ["store", "url"], message });
  }
  return { url };
}

function* brokenNames(
  config: Pick<Config, "providers" | "combos" | "aliases" | "routes" | "projects">,
): Generator<Mistake> {
  const references: [KeyPath, string | undefined][] = [];
  for (const [name, model] of config.aliases) {
    if (config.combos.has(name)) yield { path: ["aliases", name], message: "a combo has this name too" };
    references.push([["aliases", name], model]);
  }
  for (const [name, { targets }] of config.combos) {
    for (const [index, { model }] of targets.entries()) references.push([["combos", name, "targets", index], model]);
  }
  for (const [role, model] of Object.entries(config.routes)) references.push([["routes", role], model]);
  for (const { name, routes } of config.projects) {
    for (const [role, model] of Object.entries(routes)) references.push([["projects", name, "routes", role], model]);
  }

  const next = (name: string) => config.combos.get(name)?.targets.map(({ model }) => model) ?? config.aliases.get(name);
  const loops = (name: string, trail: readonly string[]): boolean =>
    trail.includes(name) || [next(name) ?? []].flat().some((model) => loops(model, [...trail, name]));

  for (const [path, model] of references) {
    if (model === undefined) continue;
    const slash = model.indexOf("/");
    const provider = model.slice(0, slash);
    if (next(model) !== undefined) {
      if (loops(model, [])) yield { path, message: `"${model}" leads back to itself` };
    } else if (slash <= 0 || slash === model.length - 1) {
      yield { path, message: `"${model}" is not provider/model, a combo or an alias` };
    } else if (!config.providers.has(provider)) {
      yield { path, message: `there is no provider named "${provider}"` };
    }
  }
}
