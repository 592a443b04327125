import { hash } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { type Evidence, noteArrival, noteCall } from "./evidence.ts";
import { readMarks } from "./marks.ts";

/** OpenAI's embeddings endpoint, which the simulators lack. */
export async function startEmbedder(evidence: Evidence) {
  async function embed(request: IncomingMessage) {
    const raw = await text(request);
    const { model, input }: { model: string; input: string[] } = JSON.parse(raw);
    noteArrival(evidence, `embedder/${model}`, raw);
    const marks = readMarks(raw);
    const purpose = marks.some(({ kind }) => kind === "recall") ? "query" : "index";
    noteCall(evidence, request.headers, { purpose, marks, subjects: input, answered: true });
    return { data: input.map((one, index) => ({ index, embedding: [...hash("md5", one, "buffer")] })) };
  }

  const server = createServer({ keepAliveTimeout: 120_000 }, (request, response) => {
    embed(request).then(
      (reply) => response.setHeader("content-type", "application/json").end(JSON.stringify(reply)),
      () => response.writeHead(404).end(),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    baseUrl: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    close: async () => server.close().closeAllConnections(),
  };
}
