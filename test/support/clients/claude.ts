import { join } from "node:path";
import { createSandbox, type RunOptions } from "./process.ts";

export interface ClaudeOptions {
  /** Without `/v1`. */
  baseUrl: string;
  /** Claude Code's own default when absent. */
  model?: string;
  apiKey?: string;
  env?: Record<string, string>;
}

type Run = RunOptions & Partial<ClaudeOptions>;

const allowedTools = "Bash(echo:*),Read,Write,Edit,Agent,WebSearch";

/** All but a credential. */
export const claudeEnv = (home: string, baseUrl: string) => ({
  ANTHROPIC_BASE_URL: baseUrl,
  CLAUDE_CONFIG_DIR: join(home, ".claude"),
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
  CLAUDE_CODE_MAX_RETRIES: "2",
  DISABLE_TELEMETRY: "1",
  DISABLE_ERROR_REPORTING: "1",
  DISABLE_AUTOUPDATER: "1",
});

export function createClaude(defaults: ClaudeOptions) {
  const sandbox = createSandbox();
  const start = (words: string[], run: Run = {}) => {
    const { baseUrl, model, apiKey = "test-key" } = { ...defaults, ...run };
    const env = { ...claudeEnv(sandbox.home, baseUrl), ANTHROPIC_API_KEY: apiKey, ...defaults.env, ...run.env };
    const flags = [...(model ? ["--model", model] : []), ...(run.args ?? []), "--allowedTools", allowedTools];
    return sandbox.start("claude", [...words, ...flags], { ...run, env });
  };
  return {
    ...sandbox,
    run: (prompt: string, run?: Run) => start(["-p", prompt], run),
    resume: (prompt: string, run?: Run) => start(["-c", "-p", prompt], run),
  };
}
