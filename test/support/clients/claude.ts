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

export function createClaude(defaults: ClaudeOptions) {
  const sandbox = createSandbox();
  const start = (words: string[], run: Run = {}) => {
    const { baseUrl, model, apiKey = "test-key" } = { ...defaults, ...run };
    const env = {
      ANTHROPIC_BASE_URL: baseUrl,
      ANTHROPIC_API_KEY: apiKey,
      CLAUDE_CONFIG_DIR: join(sandbox.home, ".claude"),
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      CLAUDE_CODE_MAX_RETRIES: "2",
      DISABLE_TELEMETRY: "1",
      DISABLE_ERROR_REPORTING: "1",
      DISABLE_AUTOUPDATER: "1",
      ...defaults.env,
      ...run.env,
    };
    const flags = [...(model ? ["--model", model] : []), ...(run.args ?? []), "--allowedTools", allowedTools];
    return sandbox.start("claude", [...words, ...flags], { ...run, env });
  };
  return {
    ...sandbox,
    run: (prompt: string, run?: Run) => start(["-p", prompt], run),
    resume: (prompt: string, run?: Run) => start(["-c", "-p", prompt], run),
  };
}
