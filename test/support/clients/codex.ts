import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "smol-toml";
import { createSandbox, type RunOptions } from "./process.ts";

/** Codex picks its tool dialect by the model's name. It matches loosely, so `any/gpt-5.5` counts as `gpt-5.5`. */
export const codexDialects = { functions: "house-model", custom: "gpt-5.5", lite: "gpt-6.3-astra" } as const;

export interface CodexOptions {
  /** With its `/v1`. */
  baseUrl: string;
  model?: string;
  apiKey?: string;
  /** Redirect Codex's own `openai` provider, which compacts by trigger and always tries the WebSocket first. */
  builtIn?: boolean;
  webSocket?: boolean;
  /** More top-level keys for `config.toml`. */
  config?: Record<string, unknown>;
  /** More keys for the custom provider's table. */
  provider?: Record<string, unknown>;
}

type Run = RunOptions & Partial<CodexOptions>;

export function createCodex(defaults: CodexOptions) {
  const sandbox = createSandbox();
  const codexHome = join(sandbox.home, ".codex");
  mkdirSync(codexHome);
  const start = (words: string[], run: Run = {}) => {
    const options = { ...defaults, ...run };
    writeFileSync(join(codexHome, "config.toml"), stringify(configFor(options)));
    const keyName = options.builtIn ? "CODEX_API_KEY" : "GATEWAY_KEY";
    const env = { CODEX_HOME: codexHome, [keyName]: options.apiKey ?? "test-key", ...run.env };
    return sandbox.start("codex", ["exec", "--skip-git-repo-check", ...(run.args ?? []), ...words], { ...run, env });
  };
  return {
    ...sandbox,
    codexHome,
    run: (prompt: string, run?: Run) => start([prompt], run),
    resume: (prompt: string, run?: Run) => start(["resume", "--last", prompt], run),
  };
}

function configFor({ baseUrl, model, builtIn, webSocket, config, provider }: CodexOptions) {
  const gateway = {
    name: "gateway",
    base_url: baseUrl,
    env_key: "GATEWAY_KEY",
    wire_api: "responses",
    supports_websockets: webSocket ?? false,
    ...provider,
  };
  return {
    model: model ?? codexDialects.custom,
    approval_policy: "never",
    // Codex's own sandbox needs kernel features that containers often lack, and only our scripts choose the commands.
    sandbox_mode: "danger-full-access",
    check_for_update_on_startup: false,
    analytics: { enabled: false },
    feedback: { enabled: false },
    ...(builtIn ? { openai_base_url: baseUrl } : { model_provider: "gateway", model_providers: { gateway } }),
    ...config,
    features: { plugins: false, apps: false, ...(config?.features as object) },
  };
}
