import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/** Each topic is a direction, so texts about one topic are close without sharing a word. */
const TOPICS = [/database|postgres|mysql/i, /colou?r|teal/i, /lunch|noodles/i, /ship|release|friday/i];

/** An embeddings endpoint in OpenAI's form and in Gemini's. `intercept` may wait, or give a status and a body instead. */
export async function startEmbedder() {
  const vectorOf = (text: string) =>
    Array.from({ length: embedder.dimensions }, (_, at) => (TOPICS[at] ? Number(TOPICS[at].test(text)) : 0.01));
  const server = createServer(async (request, response) => {
    const body: any = await json(request);
    const texts: string[] = body.input ?? body.requests.map(({ content }) => content.parts[0].text);
    embedder.requests.push({ path: request.url, model: body.model, texts, body });
    const data = texts.map((text, index) => ({ index, embedding: vectorOf(text) })).reverse();
    const answer = body.input
      ? { data, usage: { prompt_tokens: 10 * texts.length } }
      : { embeddings: texts.map((text) => ({ values: vectorOf(text) })) };
    const [status, reply] = (await embedder.intercept?.(texts)) ?? [200, answer];
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(reply));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const embedder = {
    baseUrl: `http://127.0.0.1:${(server.address() as any).port}/v1`,
    dimensions: 32,
    requests: [] as any[],
    intercept: undefined as ((texts: string[]) => any) | undefined,
    texts: (): string[] => embedder.requests.flatMap(({ texts }) => texts),
    close() {
      server.close().closeAllConnections();
    },
  };
  return embedder;
}
