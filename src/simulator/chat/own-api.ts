import type { SimulatorOptions } from "../types.ts";
import { flavours } from "./flavours.ts";

/** What a local server says of its models, in the form that llama.cpp and Ollama were seen to answer in. */
export function ownApiAnswer(
  { flavour, models }: SimulatorOptions,
  contextWindow: number,
  path: string,
): object | undefined {
  switch (`${flavour} ${path.split("?")[0]}`) {
    case "llamacpp /props":
      return { default_generation_settings: { n_ctx: contextWindow }, modalities: { vision: true } };
    case "ollama /api/version":
      return { version: "0.24.0" };
    case "ollama /api/show":
      return { parameters: `num_ctx ${contextWindow}`, capabilities: ["completion", "tools", "thinking", "vision"] };
    case "ollama /api/ps":
    case "ollama /api/generate":
      return { models: [] };
    case "vllm /v1/models":
      return {
        object: "list",
        data: (models ?? flavours.vllm.models).map((id) => ({ id, max_model_len: contextWindow })),
      };
    default:
      return undefined;
  }
}
