import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createSandbox, type RunOptions } from "./process.ts";

export interface ChatClientOptions {
  /** With its `/v1`. */
  baseUrl: string;
  model: string;
  apiKey?: string;
}

export function createOpencode({ baseUrl, model, apiKey = "test-key" }: ChatClientOptions) {
  const sandbox = createSandbox();
  const gateway = { npm: "@ai-sdk/openai-compatible", options: { baseURL: baseUrl, apiKey }, models: { [model]: {} } };
  const config = { provider: { gateway }, enabled_providers: ["gateway"], model: `gateway/${model}` };
  const env = {
    OPENCODE_CONFIG_CONTENT: JSON.stringify({ ...config, autoupdate: false, share: "disabled", snapshot: false }),
    OPENCODE_DISABLE_AUTOUPDATE: "1",
    OPENCODE_DISABLE_MODELS_FETCH: "1",
    OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
    OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
    // It would otherwise install its plugin kit into the new home.
    npm_config_offline: "true",
  };
  const start = (words: string[], run: RunOptions = {}) =>
    sandbox.start("opencode", ["run", ...(run.args ?? []), ...words], { ...run, env: { ...env, ...run.env } });
  return {
    ...sandbox,
    run: (prompt: string, run?: RunOptions) => start([prompt], run),
    resume: (prompt: string, run?: RunOptions) => start(["--continue", prompt], run),
  };
}

export function createPi({ baseUrl, model, apiKey = "test-key" }: ChatClientOptions) {
  const sandbox = createSandbox();
  const folder = join(sandbox.home, "pi");
  const gateway = { baseUrl, apiKey, api: "openai-completions", models: [{ id: model, reasoning: true }] };
  mkdirSync(folder);
  writeFileSync(join(folder, "models.json"), JSON.stringify({ providers: { gateway } }));
  const env = { PI_CODING_AGENT_DIR: folder, PI_OFFLINE: "1", PI_TELEMETRY: "0", PI_SKIP_VERSION_CHECK: "1" };
  const start = (words: string[], run: RunOptions = {}) =>
    sandbox.start("pi", ["--provider", "gateway", "--model", model, ...(run.args ?? []), ...words], {
      ...run,
      env: { ...env, ...run.env },
    });
  return {
    ...sandbox,
    run: (prompt: string, run?: RunOptions) => start(["-p", prompt], run),
    resume: (prompt: string, run?: RunOptions) => start(["--continue", "-p", prompt], run),
  };
}
