export interface Traits {
  /** 4.5 for `claude-haiku-4-5`. */
  version: number;
  thinkingModes: string[];
  thinksByDefault: boolean;
  takesEffort: boolean;
  takesSampling: boolean;
  takesForcedTool: boolean;
  takesPrefill: boolean;
  takesSystemMessages: boolean;
  bindsToPrefix: boolean;
  maxTokens: number;
}

/** A name that says nothing gets a model that takes everything, and binds its thinking as the newest do. */
const unknownModel: Traits = {
  version: 0,
  thinkingModes: ["enabled", "adaptive", "between_tools", "disabled"],
  thinksByDefault: true,
  takesEffort: true,
  takesSampling: true,
  takesForcedTool: true,
  takesPrefill: true,
  takesSystemMessages: true,
  bindsToPrefix: true,
  maxTokens: 128_000,
};

export function traitsOf(model: string): Traits {
  const family = /opus|sonnet|haiku|fable|mythos/.exec(model)?.[0];
  const digits = /-(\d)(?:-(\d))?(?!\d)/.exec(model);
  if (!family || !digits) return unknownModel;
  const version = Number(`${digits[1]}.${digits[2] ?? 0}`);
  const fable = family === "fable" || family === "mythos";
  const bindsToPrefix = version >= (fable ? 5.1 : 5.5);
  const alwaysThinks = fable || (bindsToPrefix && family !== "haiku");
  const modes = {
    enabled: version <= 4.6,
    adaptive: version >= 4.6,
    between_tools: family === "sonnet" && version >= 5.5,
    disabled: !alwaysThinks,
  };
  return {
    version,
    thinkingModes: Object.entries(modes).flatMap(([mode, taken]) => (taken ? [mode] : [])),
    thinksByDefault: version >= 5,
    takesEffort: version >= (family === "opus" ? 4.5 : 4.6),
    takesSampling: version < 4.7,
    takesForcedTool: !bindsToPrefix || family === "haiku",
    takesPrefill: version < 4.6,
    takesSystemMessages: version >= 4.8 && !(family === "sonnet" && version === 5),
    bindsToPrefix,
    maxTokens: version >= 4.6 ? 128_000 : family === "opus" && version < 4.5 ? 32_000 : 64_000,
  };
}

export const bindingBeta = "thinking-binding-controls-2026-08-01";

/** The Messages betas that Anthropic's SDK names, and those that Claude Code sends. */
export const knownBetas = `
  advanced-tool-use-2025-11-20 advisor-tool-2026-03-01 claude-code-20250219 code-execution-2025-05-22
  compact-2026-01-12 compact-2026-09-04 computer-use-2024-10-22 computer-use-2025-01-24 computer-use-2025-11-24
  context-1m-2025-08-07 context-management-2025-06-27 dev-full-thinking-2025-05-14 effort-2025-11-24
  extended-cache-ttl-2025-04-11 fallback-credit-2026-06-01 fallback-credit-2026-07-01 fast-mode-2026-02-01
  files-api-2025-04-14 fine-grained-tool-streaming-2025-05-14 inline-tools-2026-09-15 interleaved-thinking-2025-05-14
  mcp-client-2025-04-04 mcp-client-2025-11-20 mcp-client-2026-09-15 mcp-client-2026-11-21 message-threads-2026-08-12
  afk-mode-2026-01-31 dangerous-tool-use-2026-09-03
  mid-conversation-output-config-2026-07-01 mid-conversation-system-2026-04-07
  mid-conversation-system-clear-at-2026-08-21 mid-conversation-tool-changes-2026-07-01
  model-context-window-exceeded-2025-08-26 oauth-2025-04-20 output-128k-2025-02-19 output-300k-2026-03-24
  pdfs-2024-09-25 per-turn-control-2026-07-01 prompt-caching-2024-07-31 prompt-caching-scope-2026-01-05
  redact-thinking-2026-02-12 resumption-2026-10-08 server-side-fallback-2026-06-01 server-side-fallback-2026-07-01
  structured-outputs-2025-11-13 structured-outputs-2025-12-15 task-budgets-2026-03-13 ${bindingBeta}
  thinking-display-titles-2026-12-01 thinking-display-updates-2026-08-18 thinking-token-count-2026-05-13
  token-counting-2024-11-01 token-efficient-tools-2025-02-19 web-fetch-2025-09-10 web-search-2025-03-05
`
  .trim()
  .split(/\s+/);
