import { asFields, asList, asString, type Fields } from "../../wire/unknown.ts";

/** Words that mark a model for speech, pictures, vectors, moderation or one fixed job, in any vendor's names. */
const OTHER_JOBS = [
  "embed\\w*|bge|e5|gte|minilm|rerank\\w*",
  "whisper|tts|transcribe|audio|realtime|live|voice|speech|orpheus|lyria|voxtral",
  "dall-e|image|imagen|imagine|sora|veo|video|flux|diffusion|sdxl|banana|ocr",
  "moderation|guard|safeguard|search-(preview|api)|deep-research|computer-use|robotics|aqa",
  "davinci|babbage|turbo-instruct",
];
const OTHER_JOB = new RegExp(`(^|[^a-z0-9])(${OTHER_JOBS.join("|")})([^a-z]|$)`, "i");
const OTHER_TYPES = /^(embeddings?|image|video|audio|transcribe|rerank(ing)?|moderation)$/;

/** Whether a listed model holds a conversation and calls tools. What its entry says counts before its name. */
export function suitsAgents(id: string, entry: Fields = {}): boolean {
  const abilities = asFields(entry.capabilities) ?? {};
  // Mistral and Azure, Together and Vercel, Codex's backend, and OpenRouter, in that order.
  if ([abilities.completion_chat, abilities.function_calling, abilities.chat_completion].includes(false)) return false;
  if (OTHER_TYPES.test(asString(entry.type) ?? "")) return false;
  if (entry.visibility !== undefined) return entry.visibility === "list";
  if (entry.supported_parameters !== undefined && !asList(entry.supported_parameters).includes("tools")) return false;
  return !OTHER_JOB.test(id);
}
