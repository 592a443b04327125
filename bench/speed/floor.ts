// The two proxies that a gateway is measured against: `floor.js pipe|parse PORT UPSTREAM_URL`.
import { Agent, createServer, type IncomingMessage, request, type ServerResponse } from "node:http";
import { StringDecoder } from "node:string_decoder";
import { buffer } from "./buffer.ts";

const [kind, port, upstream] = process.argv.slice(2);
const agent = new Agent({ keepAlive: true });

function forward({ url, headers }: IncomingMessage, length: string | number | undefined) {
  return request(`${upstream}${url}`, { method: "POST", agent, headers: { ...headers, "content-length": length } });
}

/** Only moves bytes. */
function pipe(incoming: IncomingMessage, response: ServerResponse): void {
  const outgoing = forward(incoming, incoming.headers["content-length"]);
  outgoing.on("response", (reply) => reply.pipe(response.writeHead(200, { "content-type": "text/event-stream" })));
  incoming.pipe(outgoing);
}

/** Parses and serializes the body and each event, with one write for all the events that one read brought. */
async function parse(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
  const body = Buffer.from(JSON.stringify(JSON.parse((await buffer(incoming)).toString())));
  const reply = await new Promise<IncomingMessage>((resolve) =>
    forward(incoming, body.length).on("response", resolve).end(body),
  );
  response.writeHead(200, { "content-type": "text/event-stream" });
  const decoder = new StringDecoder();
  let rest = "";
  for await (const chunk of reply) {
    const events = (rest + decoder.write(chunk)).split("\n\n");
    rest = events.pop() ?? "";
    let text = "";
    for (const event of events) {
      const data = event.indexOf("data: ") + "data: ".length;
      text += `${event.slice(0, data)}${JSON.stringify(JSON.parse(event.slice(data)))}\n\n`;
    }
    response.write(text);
  }
  response.end();
}

createServer({ keepAliveTimeout: 600_000 }, (incoming, response) => {
  if (incoming.method !== "POST") response.end();
  else if (kind === "pipe") pipe(incoming, response);
  else void parse(incoming, response);
}).listen(Number(port), "127.0.0.1");
