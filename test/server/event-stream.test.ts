import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { setImmediate as tick } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { httpSink } from "../../src/server/reply.ts";
import { gate } from "../support/gate.ts";

const DATA = ["first", "naïve → 😀", "lone \ud83d", "last"];
const EVENTS = DATA.map((data) => `data: ${data.toWellFormed()}\n\n`);

async function connectTo(stream) {
  const server = createServer((_, response) => {
    const sink = httpSink(response);
    sink.open({});
    stream(sink);
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  return connect(server.address().port, "127.0.0.1");
}

/** Sends raw requests to a server that streams each event by itself, and gives the raw bodies. */
async function bodiesOf(requests: string) {
  const socket = await connectTo(async (sink) => {
    for (const data of DATA) {
      await sink.send([{ data }]);
      await tick();
    }
    sink.close();
  });
  socket.write(requests);
  const text = Buffer.concat(await socket.toArray()).toString();
  return text.split(/HTTP\/1\.1 200 OK.*?\r\n\r\n/s).slice(1);
}

test("a client of HTTP/1.0, such as nginx by default, gets the events without chunks", async () => {
  expect(await bodiesOf("GET / HTTP/1.0\r\n\r\n")).toEqual([EVENTS.join("")]);
});

test("a client that stops reading holds up the events, and then gets them all", async () => {
  const stalled = gate();
  let sent = 0;
  const socket = await connectTo(async (sink) => {
    let behind: Promise<void> | undefined;
    for (; behind === undefined && sent < 2_000; sent++) {
      await tick();
      behind = sink.send([{ data: "x".repeat(32_000) }]);
    }
    stalled.open();
    await behind;
    sink.close();
  });
  socket.write("GET / HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n");
  await stalled.opened;
  const text = Buffer.concat(await socket.toArray()).toString();
  expect(sent).toBeLessThan(2_000);
  expect(text.match(/data: x{32000}\n\n/g)).toHaveLength(sent);
});
