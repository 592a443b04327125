import type { UpstreamCodec } from "../../protocols/codec.ts";
import type { GeminiQuirks } from "../../protocols/gemini/quirks.ts";
import { createGeminiUpstream } from "../../protocols/gemini/upstream.ts";
import type { QuirkQuery } from "../target.ts";

type Traits = Omit<GeminiQuirks, "model" | "images">;

const GEMINI_2: Traits = {
  maxOutputTokens: 65_536,
  thinking: { smallestBudget: 0, largestBudget: 24_576 },
  requiresSignatures: false,
  callIds: false,
  mediaInResults: false,
  combinesTools: false,
};

const GEMINI_3: Traits = {
  maxOutputTokens: 65_536,
  thinking: { levels: ["minimal", "low", "medium", "high"] },
  requiresSignatures: true,
  callIds: true,
  mediaInResults: true,
  combinesTools: true,
};

/** The first match counts. Any other name is taken for a current model. */
const MODELS: readonly [RegExp, Traits][] = [
  [/gemini-(?:1\.|2\.0)|gemma-[1-3]/, { ...GEMINI_2, maxOutputTokens: 8192, thinking: undefined }],
  [/gemini-2\.5-pro/, { ...GEMINI_2, thinking: { smallestBudget: 128, largestBudget: 32_768 } }],
  [/gemini-2\./, GEMINI_2],
  [/gemini-3-pro/, { ...GEMINI_3, thinking: { levels: ["low", "high"] } }],
  [/-pro\b/, { ...GEMINI_3, thinking: { levels: ["low", "medium", "high"] } }],
];

export function geminiUpstreamFor({ model, preset }: QuirkQuery): UpstreamCodec {
  const traits = MODELS.find(([pattern]) => pattern.test(model.id))?.[1] ?? GEMINI_3;
  return createGeminiUpstream({
    ...traits,
    callIds: traits.callIds && preset !== "vertex",
    // Gemini's own model list puts this before every name.
    model: model.id.replace(/^models\//, ""),
    maxOutputTokens: model.maxOutputTokens ?? traits.maxOutputTokens,
    images: model.images ?? true,
  });
}
