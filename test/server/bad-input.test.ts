import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { brotliCompressSync, deflateSync, gzipSync } from "node:zlib";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { type Simulator, startSimulator } from "../../src/simulator/index.ts";
import { ADMIN_TOKEN, startGateway, type TestGateway } from "../support/gateway.ts";
import { ask, bearer, configFor, errorOf, MODEL, rawRequest } from "./rig.ts";
import { zstdFrame, zstdRaw, zstdRun } from "./zstd-frames.ts";

const MIB = 1024 * 1024;
const valid = JSON.stringify({ model: MODEL, input: "Héllo." });
let sim: Simulator;
let gateway: TestGateway;

beforeAll(async () => {
  sim = await startSimulator({ type: "gemini" });
  gateway = await startGateway(configFor(sim));
});
afterAll(() => Promise.all([gateway.close(), sim.close()]));

describe.each([
  ["/v1/responses", "input"],
  ["/v1/responses/compact", "input"],
  ["/v1/messages", "messages"],
  ["/v1/messages/count_tokens", "messages"],
  ["/v1/chat/completions", "messages"],
])("%s", (path, history) => {
  const good = { model: MODEL, max_tokens: 100, [history]: [{ role: "user", content: "Hi." }] };
  test.each([
    ["malformed JSON", '{"model": "m", }', /not valid JSON.*byte 15/],
    ["an empty body", "", /not valid JSON/],
    ["a body that is no object", "[]", /JSON object/],
    ["a wrong type", { ...good, [history]: 7 }, new RegExp(history)],
    ["a missing model", { ...good, model: undefined }, /model/],
    ["nesting past 256 levels", `{"a":${"[".repeat(100_000)}`, /256/],
    ["an unknown model, with the near ones", { ...good, model: "gogle/gemini-3-pro-preview" }, new RegExp(MODEL)],
  ])("answers 400 to %s", async (_, body, cause) => {
    const before = sim.requests.length;
    const response = await gateway.post(path, body);
    const reply = await response.json();
    expect([response.status, reply.error.message]).toEqual([400, expect.stringMatching(cause)]);
    expect(reply.type).toBe(path.startsWith("/v1/messages") ? "error" : undefined);
    expect(sim.requests.length).toBe(before);
  });
});

test("a body that starts with a byte order mark is read", async () => {
  expect((await gateway.post("/v1/responses", `\uFEFF${valid}`)).status).toBe(200);
});

test("x-api-key and Authorization may agree, and may not conflict", async () => {
  expect((await ask(gateway, { "x-api-key": "one", ...bearer("one") })).status).toBe(200);
  expect((await ask(gateway, { "x-api-key": "throughline-no-login", ...bearer("one") })).status).toBe(200);
  const refusal = await errorOf(await ask(gateway, { "x-api-key": "secret-one", ...bearer("secret-two") }));
  expect(refusal).toMatchObject({ status: 400, message: expect.stringMatching(/x-api-key and Authorization/) });
  expect(refusal.message).not.toContain("secret-");
});

describe("a compressed body", () => {
  const send = (encoding: string, body: Uint8Array) =>
    gateway.post("/v1/responses", body, { "content-encoding": encoding });

  test.each([
    ["gzip", gzipSync],
    ["deflate", deflateSync],
    ["br", brotliCompressSync],
    ["zstd", (bytes: Buffer) => zstdFrame([zstdRaw(bytes)])],
  ])("in %s is read, and refused by name if it is cut short", async (encoding, compress) => {
    const body = compress(Buffer.from(valid));
    expect((await send(encoding, body)).status).toBe(200);
    expect(sim.requests.at(-1)!.raw).toContain("Héllo.");
    expect(await errorOf(await send(encoding, body.subarray(0, -9)))).toMatchObject({
      status: 400,
      message: expect.stringMatching(/not valid/),
    });
  });

  test("in an unknown encoding is told which ones work", async () => {
    expect(await errorOf(await send("constructor", Buffer.from(valid)))).toMatchObject({
      status: 400,
      message: expect.stringContaining("gzip, deflate, br or zstd"),
    });
  });

  test.each([
    ["gzip", () => Buffer.concat(Array(4_000).fill(gzipSync(Buffer.alloc(MIB, " "))))],
    ["zstd", () => zstdFrame(Array(30_000).fill(zstdRun(" ", 128 * 1024)))],
  ])("of gigabytes of %s gets 413", async (encoding, make) => {
    expect(await errorOf(await send(encoding, make()))).toMatchObject({
      status: 413,
      message: expect.stringContaining("64 MiB once decompressed"),
    });
  });
});

test("a declared length past 64 MiB gets 413 before any of the body has come", async () => {
  const reply = await rawRequest(`${gateway.url}/v1/responses`, { "content-length": String(64 * MIB + 1) }, "");
  expect(reply).toEqual({ status: 413, body: expect.stringContaining("64 MiB") });
});

test("a body without a length gets 413 as it passes 64 MiB, and the client lives to read that", async () => {
  let sent = 0;
  const body = new ReadableStream({ pull: (to) => (sent++ < 70 ? to.enqueue(Buffer.alloc(MIB, " ")) : to.close()) });
  const response = await fetch(`${gateway.url}/v1/messages`, { method: "POST", body, duplex: "half" } as RequestInit);
  expect(await errorOf(response)).toMatchObject({ status: 413, type: "request_too_large" });
});

describe("a web page", () => {
  test.each([
    ["of another site", { origin: "https://pages.example" }],
    ["on another port of this machine", { origin: "http://127.0.0.1:1" }],
    ["in a sandbox", { origin: "null" }],
    ["that sends no Origin", { "sec-fetch-site": "cross-site" }],
    [
      "whose own name resolves to this machine",
      { host: "pages.example", origin: "http://pages.example", "sec-fetch-site": "same-origin" },
    ],
    ["whose name only starts like ours", { host: "127.0.0.1.pages.example" }],
  ])("%s gets 403, also for a WebSocket", async (_, headers) => {
    const before = sim.requests.length;
    const socket = { ...headers, connection: "upgrade", upgrade: "websocket" };
    expect((await rawRequest(`${gateway.url}/v1/responses`, headers, valid)).status).toBe(403);
    expect((await rawRequest(`${gateway.url}/v1/responses`, socket)).status).toBe(403);
    expect((await rawRequest(`${gateway.url}/metrics`, headers)).status).toBe(403);
    expect(sim.requests.length).toBe(before);
  });

  test.each(["localhost:4747", "LOCALHOST", "[::1]:4747"])("of the gateway's own, at %s, is served", async (host) => {
    expect((await rawRequest(`${gateway.url}/v1/responses`, { host, origin: `http://${host}` }, valid)).status).toBe(
      200,
    );
  });
});

test("an offer to upgrade to HTTP/2 is ignored, as Java's client needs", async () => {
  const headers = { connection: "Upgrade, HTTP2-Settings", upgrade: "h2c", "http2-settings": "AAEAAEAA" };
  expect((await rawRequest(`${gateway.url}/v1/responses`, headers, valid)).status).toBe(200);
});

test("the management API takes a body with no length, or none, within the same limit", async () => {
  const url = `${gateway.url}/api/threads/unknown/inbox`;
  const send = (headers: object, body: string) => rawRequest(url, { ...bearer(ADMIN_TOKEN), ...headers }, body);
  expect((await send({ "transfer-encoding": "chunked" }, '{"text":"Hi."}')).status).toBe(404);
  expect((await send({}, "{")).status).toBe(400);
  expect((await send({ "content-length": String(64 * MIB + 1) }, "")).status).toBe(413);
  expect((await gateway.api("/api/threads/unknown", { method: "DELETE" })).status).toBe(404);
});

test("a wrong path or method says what would be right", async () => {
  expect(await errorOf(await gateway.post("/responses", valid))).toMatchObject({
    status: 404,
    message: expect.stringContaining("Add /v1"),
  });
  expect((await errorOf(await gateway.post("/v1/v1/messages", valid))).message).toContain("Remove /v1");
  const response = await gateway.request("/v1/messages");
  expect([response.status, response.headers.get("allow")]).toEqual([405, "POST"]);
});

test("what is not HTTP harms only its own connection", async () => {
  const socket = connect(Number(new URL(gateway.url).port), "127.0.0.1");
  expect(await text(socket.end("\x16\x03\x01 hello\r\n\r\n"))).toMatch(/^HTTP\/1.1 400/);
  expect((await ask(gateway)).status).toBe(200);
});
