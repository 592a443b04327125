import { FailureError } from "../conversation/failure.ts";
import type { Protocol } from "../conversation/items.ts";
import { asFields } from "../wire/unknown.ts";
import type { EncodedRequest } from "./codec.ts";

/** Models that are trained for search embed a question and the text that answers it differently. */
export type TextRole = "query" | "document";

export interface EmbeddingsCodec {
  encode(model: string, texts: readonly string[], role: TextRole): Pick<EncodedRequest, "path" | "body">;
  /** The vectors in the order of their texts, not yet checked, and the tokens if the provider counts them. */
  read(reply: Readonly<Record<string, unknown>>): { vectors: unknown[]; tokens?: unknown };
}

/** The words that a model's card asks for at the start of each text. Servers do not add them. */
const PREFIXES: readonly (readonly [RegExp, Readonly<Record<TextRole, string>>])[] = [
  [/\be5-(small|base|large)(?!-instruct)/i, { query: "query: ", document: "passage: " }],
  [/\bnomic-embed-text/i, { query: "search_query: ", document: "search_document: " }],
];

const entriesOf = (list: unknown) => (Array.isArray(list) ? list.map(asFields) : []);

const openAi: EmbeddingsCodec = {
  encode(model, texts, role) {
    const prefix = PREFIXES.find(([pattern]) => pattern.test(model))?.[1][role] ?? "";
    return { path: "/embeddings", body: { model, input: texts.map((text) => prefix + text) } };
  },
  read({ data, usage }) {
    const entries = entriesOf(data).sort((a, b) => Number(a?.index ?? 0) - Number(b?.index ?? 0));
    const counts = asFields(usage);
    return { vectors: entries.map((entry) => entry?.embedding), tokens: counts?.prompt_tokens ?? counts?.total_tokens };
  },
};

const gemini: EmbeddingsCodec = {
  encode(model, texts, role) {
    const id = model.replace(/^models\//, "");
    const taskType = role === "query" ? "RETRIEVAL_QUERY" : "RETRIEVAL_DOCUMENT";
    const requests = texts.map((text) => ({ model: `models/${id}`, content: { parts: [{ text }] }, taskType }));
    return { path: `/models/${encodeURIComponent(id)}:batchEmbedContents`, body: { requests } };
  },
  read: ({ embeddings, usageMetadata }) => ({
    vectors: entriesOf(embeddings).map((entry) => entry?.values),
    tokens: asFields(usageMetadata)?.promptTokenCount,
  }),
};

/** Anthropic's protocol has no embeddings. */
export const EMBEDDINGS: Readonly<Partial<Record<Protocol, EmbeddingsCodec>>> = {
  responses: openAi,
  chat: openAi,
  gemini,
};

/** Throws unless there are `count` vectors of numbers, all of one length. */
export function checkedVectors(vectors: readonly unknown[], count: number): Float32Array[] {
  const [first] = vectors;
  const length = Array.isArray(first) ? first.length : 0;
  const isVector = (vector: unknown): vector is number[] =>
    Array.isArray(vector) && vector.length === length && vector.every(Number.isFinite);
  if (length > 0 && vectors.length === count && vectors.every(isVector)) {
    return vectors.map((vector) => Float32Array.from(vector));
  }
  throw new FailureError({ kind: "malformed_reply", message: "The reply does not hold one vector for each text." });
}
