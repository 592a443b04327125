import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { setImmediate as tick } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { httpSink } from "../../src/server/reply.ts";

const DATA = ["first", "naïve → 😀", "lone \ud83d", "last"];
const EVENTS = DATA.map((data) => `data: ${data.toWellFormed()}\n\n`);

/** Sends raw requests to a server that streams each event by itself, and gives the raw bodies. */
async function bodiesOf(requests: string) {
  const server = createServer(async (_, response) => {
    const sink = httpSink(response);
    sink.open({});
    for (const data of DATA) {
      await sink.send([{ data }]);
      await tick();
    }
    sink.close();
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const socket = connect(server.address().port, "127.0.0.1");
  socket.write(requests);
  const text = Buffer.concat(await socket.toArray()).toString();
  return text.split(/HTTP\/1\.1 200 OK.*?\r\n\r\n/s).slice(1);
}

test("events that come one by one are framed as chunks, and pipelined replies do not mix", async () => {
  const chunks = [...EVENTS, ""].map((event) => `${Buffer.byteLength(event).toString(16)}\r\n${event}\r\n`).join("");
  const request = "GET / HTTP/1.1\r\nHost: localhost\r\n";
  expect(await bodiesOf(`${request}\r\n${request}Connection: close\r\n\r\n`)).toEqual([chunks, chunks]);
});

test("a client of HTTP/1.0, such as nginx by default, gets them bare", async () => {
  expect(await bodiesOf("GET / HTTP/1.0\r\n\r\n")).toEqual([EVENTS.join("")]);
});
