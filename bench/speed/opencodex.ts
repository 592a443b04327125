import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, resolve } from "node:path";
import { PROVIDERS } from "./routes.ts";
import { freePort, launch, MADE_UP_KEY, type Subject, throwawayHome } from "./subject.ts";

const ADAPTERS = {
  openai: "openai-responses",
  chatgpt: "openai-responses",
  anthropic: "anthropic",
  gemini: "google",
  chat: "openai-chat",
};

/** It keeps the providers' plain names for their vendors' own addresses. */
const PREFIX = "bench-";

/**
 * Starts the copy of `@bitkyc08/opencodex` that is installed in `folder`, on the Bun that it depends on. It gets a home
 * of its own, since it edits Codex's config. Without a terminal it does not look for updates.
 */
export async function startOpencodex(folder: string, upstream: Subject): Promise<Subject> {
  const root = resolve(folder, "node_modules/@bitkyc08/opencodex");
  if (!existsSync(root)) throw new Error(`Run \`npm install @bitkyc08/opencodex\` in ${folder} first.`);
  const home = throwawayHome();
  const env = { HOME: home, USERPROFILE: home, OPENCODEX_HOME: join(home, "own"), CODEX_HOME: join(home, "codex") };
  for (const path of [env.OPENCODEX_HOME, env.CODEX_HOME]) mkdirSync(path);
  const port = await freePort();
  writeFileSync(join(env.OPENCODEX_HOME, "config.json"), JSON.stringify(configFor(port, upstream)));
  const command = [bunOf(root), join(root, "src/cli/index.ts"), "start", "--port", String(port)];
  const started = await launch("opencodex", port, command, { ...env, DO_NOT_TRACK: "1" });
  return { ...started, isPeer: true, modelPrefix: PREFIX };
}

function configFor(port: number, upstream: Subject): object {
  const providers = PROVIDERS.map(({ name, model, path }) => [
    PREFIX + name,
    {
      adapter: ADAPTERS[name],
      baseUrl: upstream.url + (name === "gemini" ? "" : path),
      apiKey: MADE_UP_KEY,
      allowPrivateNetwork: true,
      liveModels: false,
      models: [model],
      preserveReasoningContentModels: name === "chat" ? [model] : undefined,
    },
  ]);
  return {
    port,
    providers: Object.fromEntries(providers),
    defaultProvider: `${PREFIX}openai`,
    clientIntegrations: { codex: false, grok: false, "claude-desktop": false },
    claudeCode: { systemEnv: false, injectAgents: false, desktopAutoApply: false, intercept: { enabled: false } },
    codexAutoStart: false,
    codexShimAutoRestore: false,
    syncResumeHistory: false,
  };
}

/** The binary itself, which has this name on every platform: a launcher's process id would be of no use. */
function bunOf(root: string): string {
  return join(dirname(createRequire(join(root, "package.json")).resolve("bun/package.json")), "bin/bun.exe");
}
