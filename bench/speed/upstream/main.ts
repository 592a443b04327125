// Every provider, as cheaply as it can be played: `main.js PORT`.
import { createServer, type ServerResponse } from "node:http";
import { buffer } from "../buffer.ts";
import { deltasOf, nextSerial } from "../content.ts";
import { inspect } from "./inspect.ts";
import { chatReply, geminiReply, messagesReply, type Reply, responsesReply } from "./replies.ts";

const REPLIES: readonly [path: RegExp, reply: Reply][] = [
  [/\/responses$/, responsesReply],
  [/\/messages(\?|$)/, messagesReply],
  [/:streamGenerateContent/, geminiReply],
  [/\/chat\/completions$/, chatReply],
];

/** The gap between events, which `PUT /pace/N` sets. With 0 they come in a burst. */
let paceMs = 0;

/** Each event is an HTTP chunk of its own, as providers send them. A burst leaves in one packet all the same. */
function play(response: ServerResponse, events: readonly string[]): void {
  response.writeHead(200, { "content-type": "text/event-stream" });
  if (paceMs === 0) {
    for (const event of events) response.write(event);
    response.end();
    return;
  }
  let next = 0;
  const timer = setInterval(() => {
    if (next < events.length) response.write(events[next++]);
    else response.end();
  }, paceMs);
  response.on("close", () => clearInterval(timer));
}

createServer({ keepAliveTimeout: 600_000 }, async (request, response) => {
  if (request.method === "PUT") paceMs = Number(request.url?.slice("/pace/".length));
  const reply = REPLIES.find(([path]) => path.test(request.url ?? ""))?.[1];
  if (reply === undefined) return void response.writeHead(request.method === "PUT" ? 204 : 404).end();
  const body = await buffer(request);
  play(response, reply(nextSerial(), deltasOf(inspect(body))));
}).listen({ host: "127.0.0.1", port: Number(process.argv[2]), backlog: 4096 });
