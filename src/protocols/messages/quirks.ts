import type { Effort } from "../../conversation/request.ts";

/** What one model, behind one provider, takes. */
export interface MessagesQuirks {
  readonly model: string;
  /** The most that `max_tokens` may be, where that is known. */
  readonly maxOutputTokens: number | undefined;
  /** The `thinking.type` values that it takes. Undefined where that is not known: a client's own is then left alone. */
  readonly thinkingModes: readonly string[] | undefined;
  /** Whether it thinks between tool calls only when a beta asks for that. */
  readonly interleavingBeta: boolean;
  readonly efforts: readonly Effort[] | undefined;
  readonly sampling: boolean;
  readonly forcedToolChoice: boolean;
  readonly systemMessages: boolean;
  readonly deferredTools: boolean;
  /** Whether a thinking block is tied to all that came before it. */
  readonly bindsThinking: boolean;
  readonly prefill: boolean;
  readonly images: boolean;
  /** Anthropic's own API stands behind it: it checks signatures, caches at breakpoints, searches and counts tokens. */
  readonly anthropic: boolean;
}
