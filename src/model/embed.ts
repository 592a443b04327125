import { routesFor } from "../config/projects.ts";
import type { Config } from "../config/schema.ts";
import { FailureError } from "../conversation/failure.ts";
import { memoize } from "../memo/memoize.ts";
import { checkedVectors, EMBEDDINGS, type EmbeddingsCodec, type TextRole } from "../protocols/embeddings.ts";
import type { Target } from "../providers/target.ts";
import { readText } from "../providers/transport.ts";
import { modelsOf, namedRoute, nameOf } from "../routing/names.ts";
import { permitted } from "../routing/permit.ts";
import type { Meaning } from "../store/operations/memory-vectors.ts";
import { asFields, parseJson } from "../wire/unknown.ts";
import { callModel, type Prepared, type Received, Unsuitable } from "./call.ts";
import type { JobCall } from "./jobs.ts";

/** Small models read no more than this, and embedding the rest of a long message found nothing more. */
export const EMBEDDED_CHARACTERS = 1_000;
const QUERY_MS = 3_000;
const PAUSE_MS = 30_000;
const CHARACTERS_PER_TOKEN = 4;

/** The model that embeds a project's messages and queries, and what its answers have shown. */
export interface Embedder {
  /** As `provider/model`. */
  readonly model: string;
  /** The length of its latest vectors. If that changes, the server runs another model under the same name. */
  dimensions?: number;
  /** Searches go without it until then, because it has kept one waiting. */
  pausedUntil: number;
}

/** Those that have been used under a config, by their names. */
export const embeddersOf = memoize((_: Config) => new Map<string, Embedder>());

/** Vectors of two models cannot be compared, so of a combo only the first model that the project allows is ever used. */
export function embedderFor(config: Config, project: string | null): Embedder | undefined {
  const name = config.memory.enabled ? routesFor(config, project).embeddings : undefined;
  const named = name === undefined ? undefined : namedRoute(config, name);
  const route = name === undefined ? undefined : named && permitted(config, { project }, name, named).route;
  const [model] = route === undefined ? [] : modelsOf(route).map(nameOf);
  if (model === undefined) return undefined;
  const known = embeddersOf(config);
  if (!known.has(model)) known.set(model, { model, pausedUntil: 0 });
  return known.get(model);
}

/** One vector for each text. */
export async function embed(
  embedder: Embedder,
  texts: readonly string[],
  role: TextRole,
  { plan, calls }: JobCall,
): Promise<Float32Array[]> {
  const build = ({ issuer: { provider, model, protocol } }: Target): Prepared & { codec: EmbeddingsCodec } => {
    const codec = EMBEDDINGS[protocol];
    if (codec === undefined || `${provider}/${model}` !== embedder.model) {
      const message = codec ? `Only ${embedder.model} can embed this.` : `Provider "${provider}" has no embeddings.`;
      throw new Unsuitable({ kind: "not_found", message });
    }
    const wellFormed = texts.map((text) => text.toWellFormed());
    const encoded = { ...codec.encode(model, wellFormed, role), unary: true, losses: [] };
    const request = { system: [], items: [], tools: [], settings: {} };
    return { codec, encoded, request, headers: {}, losses: [], decisions: [] };
  };
  const read = async ({ target, sent, headers, body }: Received<ReturnType<typeof build>>) => {
    const reply = sent.codec.read(asFields(parseJson(await readText(body, calls.budget.replyBytes))) ?? {});
    const vectors = checkedVectors(reply.vectors, texts.length);
    plan.answered(target, headers);
    // Some providers charge for tokens without reporting them, and caps must count those too.
    const input = Number.isSafeInteger(reply.tokens)
      ? Number(reply.tokens)
      : Math.ceil(texts.join("").length / CHARACTERS_PER_TOKEN);
    return { vectors, usage: { uncached: input, cacheRead: 0, cacheWrite: 0, output: 0 } };
  };
  const { vectors } = await callModel(plan, build, { read }, calls);
  embedder.dimensions = vectors[0]?.length;
  return vectors;
}

/**
 * A query's vector. Undefined if there is none to be had soon, and the search then goes by words alone. `withJob` runs
 * its argument as an embeddings job, if the asker's content may go to one.
 */
export async function meaningOf(
  embedder: Embedder | undefined,
  query: string,
  now: () => number,
  withJob: (work: (job: JobCall) => Promise<Float32Array[]>) => Promise<Float32Array[] | undefined>,
): Promise<Meaning | undefined> {
  if (embedder === undefined || now() < embedder.pausedUntil) return undefined;
  const late = new AbortController();
  const giveUp = () => {
    embedder.pausedUntil = now() + PAUSE_MS;
    late.abort(new FailureError({ kind: "timeout", message: `${embedder.model} did not embed a query in time.` }));
  };
  let timer: NodeJS.Timeout | undefined;
  const work = ({ plan, calls }: JobCall) => {
    timer = setTimeout(giveUp, QUERY_MS);
    const hurried = {
      signal: AbortSignal.any([calls.signal, late.signal]),
      budget: { ...calls.budget, mayRetry: false },
    };
    return embed(embedder, [query.slice(0, EMBEDDED_CHARACTERS)], "query", { plan, calls: { ...calls, ...hurried } });
  };
  // The attempt's record keeps the failure.
  const [vector] = (await withJob(work).catch(() => undefined)) ?? [];
  clearTimeout(timer);
  return vector && { model: embedder.model, vector };
}
