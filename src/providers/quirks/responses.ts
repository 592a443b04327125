import type { UpstreamCodec } from "../../protocols/codec.ts";
import type { ResponsesQuirks } from "../../protocols/responses/quirks.ts";
import { createResponsesUpstream } from "../../protocols/responses/upstream.ts";
import type { QuirkQuery } from "../target.ts";
import { OPENAI_MODEL } from "./mends.ts";

type ModelQuirks = Pick<ResponsesQuirks, "efforts" | "fixedSampling"> & { readonly images?: boolean };

/** The first match counts. A model that matches none is sent whatever the client asked for. */
const MODELS: readonly [RegExp, ModelQuirks][] = [
  [/^gpt-3/, { efforts: [], images: false }],
  [/^(gpt-4|chatgpt-4)/, { efforts: [] }],
  [/^o[13]-mini/, { efforts: ["low", "medium", "high"], fixedSampling: true, images: false }],
  [/^o\d|^gpt-5(\.1)?-codex(-mini)?$/, { efforts: ["low", "medium", "high"], fixedSampling: true }],
  [/^gpt-5(-mini|-nano)?(-\d{4}|$)/, { efforts: ["minimal", "low", "medium", "high"], fixedSampling: true }],
  [/^gpt-5\.1(-\d{4}|$)/, { efforts: ["none", "low", "medium", "high"], fixedSampling: true }],
  [/^gpt-5\.[1-5]-codex/, { efforts: ["low", "medium", "high", "xhigh"], fixedSampling: true }],
  [/^gpt-5\.[2-5](\D|$)/, { efforts: ["none", "low", "medium", "high", "xhigh"], fixedSampling: true }],
  [/^gpt-[5-9]/, { fixedSampling: true }],
];

export function responsesUpstreamFor({ type, preset, native, official, model }: QuirkQuery): UpstreamCodec {
  const { images = true, ...quirks } = MODELS.find(([pattern]) => pattern.test(model.id))?.[1] ?? {};
  const codexBackend = type === "chatgpt" || native;
  // Other vendors' servers speak the protocol, but have neither OpenAI's search nor its compaction.
  const hosted = preset === undefined || preset === "azure";
  return createResponsesUpstream({
    ...quirks,
    model: model.id,
    maxOutputTokens: model.maxOutputTokens,
    leastOutputTokens: official || preset === "azure" || OPENAI_MODEL.test(model.id) ? 16 : undefined,
    codexBackend,
    plainReasoning: !codexBackend && !official && preset !== "azure",
    capabilities: {
      images: model.images ?? images,
      files: model.images ?? images,
      webSearch: hosted || preset === "xai",
      compaction: hosted,
      deferredTools: false,
      exactCalls: official || codexBackend || preset === "azure",
      prefill: true,
    },
  });
}
