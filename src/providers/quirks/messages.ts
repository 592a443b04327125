import type { UpstreamCodec } from "../../protocols/codec.ts";
import type { MessagesQuirks } from "../../protocols/messages/quirks.ts";
import { createMessagesUpstream } from "../../protocols/messages/upstream.ts";
import type { QuirkQuery } from "../target.ts";

type Traits = Omit<MessagesQuirks, "model" | "images" | "anthropic">;
type Family = "haiku" | "sonnet" | "opus" | "fable";

/** Of a model that we do not know, nothing that a client sends is taken away. */
const UNKNOWN: Traits = {
  maxOutputTokens: undefined,
  thinkingModes: undefined,
  interleavingBeta: false,
  efforts: undefined,
  sampling: true,
  forcedToolChoice: true,
  systemMessages: true,
  deferredTools: false,
  bindsThinking: false,
  prefill: true,
};

const CLAUDE_3: Traits = {
  ...UNKNOWN,
  maxOutputTokens: 4096,
  thinkingModes: ["disabled"],
  efforts: [],
  systemMessages: false,
};

/** What each version changed, oldest first. A newer model than any of these is taken to be like the newest. */
const CHANGES: readonly (Partial<Traits> & { since: number; only?: readonly Family[] })[] = [
  { since: 3.5, maxOutputTokens: 8192 },
  { since: 3.7, maxOutputTokens: 64_000, thinkingModes: ["enabled", "disabled"] },
  { since: 4, interleavingBeta: true },
  { since: 4, only: ["opus"], maxOutputTokens: 32_000 },
  { since: 4.5, deferredTools: true },
  { since: 4.5, only: ["opus"], maxOutputTokens: 64_000, efforts: ["low", "medium", "high"] },
  { since: 4.6, maxOutputTokens: 128_000, prefill: false },
  { since: 4.6, thinkingModes: ["adaptive", "enabled", "disabled"], efforts: ["low", "medium", "high", "max"] },
  { since: 4.7, thinkingModes: ["adaptive", "disabled"], efforts: ["low", "medium", "high", "xhigh", "max"] },
  { since: 4.7, sampling: false },
  { since: 4.8, systemMessages: true },
  { since: 5, only: ["sonnet"], systemMessages: false },
  { since: 5, only: ["fable"], thinkingModes: ["adaptive"] },
  { since: 5.1, only: ["fable"], forcedToolChoice: false, bindsThinking: true },
  { since: 5.5, only: ["opus"], thinkingModes: ["adaptive"], forcedToolChoice: false },
  { since: 5.5, only: ["sonnet"], thinkingModes: ["adaptive", "between_tools"], forcedToolChoice: false },
  { since: 5.5, systemMessages: true, bindsThinking: true },
];

/** Reads `claude-opus-4-5-20251101`, `claude-3-7-sonnet-latest` and `anthropic/claude-sonnet-4.6` alike. */
function traitsOf(model: string): Traits {
  const family = /haiku|sonnet|opus|fable/.exec(model.replace("mythos", "fable"))?.[0];
  const digits = /-(\d)(?:[-.](\d))?(?!\d)/.exec(model);
  if (family === undefined || digits === null) return UNKNOWN;
  const version = Number(`${digits[1]}.${digits[2] ?? 0}`);
  let traits = CLAUDE_3;
  for (const { since, only, ...change } of CHANGES) {
    if (version >= since && (only?.some((name) => name === family) ?? true)) traits = { ...traits, ...change };
  }
  return traits;
}

export function messagesUpstreamFor({ model, official }: QuirkQuery): UpstreamCodec {
  const traits = traitsOf(model.id);
  return createMessagesUpstream({
    ...traits,
    model: model.id,
    maxOutputTokens: model.maxOutputTokens ?? traits.maxOutputTokens,
    images: model.images ?? true,
    // Whoever serves a Claude is Anthropic, or passes the request on to it.
    anthropic: official || model.id.includes("claude"),
  });
}
