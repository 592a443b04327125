import { on, once } from "node:events";
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { WebSocket } from "ws";
import { createKey } from "../../src/server/access/keys.ts";
import { startGateway } from "../support/gateway.ts";
import { heard, MODELS, startProviders, TYPES } from "./providers.ts";

const ENDINGS = /^(error|response\.(completed|incomplete|failed|steer\.failed))$/;
const tools = [{ type: "function", name: "ls", parameters: { type: "object", properties: {} } }];

let world, gateway;
beforeAll(async () => {
  world = await startProviders();
  gateway = await startGateway({ providers: world.providers });
});
afterEach(() => expect(TYPES.flatMap((type) => world.sims[type].problems)).toEqual([]));
afterAll(() => Promise.all([gateway.close(), world.close()]));

async function connect(headers = {}, url = `${gateway.url}/v1/responses`) {
  const socket = new WebSocket(url, { headers: { authorization: "Bearer login", ...headers } });
  await once(socket, "open");
  onTestFinished(() => socket.terminate());
  const messages = on(socket, "message");
  const send = (fields) =>
    socket.send(
      JSON.stringify({ type: "response.create", model: MODELS.openai, store: false, input: "Hi.", ...fields }),
    );
  /** The next event that ends a request, of whichever lane. */
  async function ending() {
    for (;;) {
      const event = JSON.parse((await messages.next()).value[0]);
      if (ENDINGS.test(event.type)) return event;
    }
  }
  const ask = (fields = {}) => {
    send(fields);
    return ending();
  };
  return { socket, send, ending, ask };
}

test.each(TYPES)("a warm-up and two increments reach %s as one history", async (type) => {
  const sim = world.sims[type];
  const { ask } = await connect();
  const common = { model: MODELS[type], tools, reasoning: { effort: "medium" } };
  const warm = await ask({ ...common, generate: false, input: [{ role: "developer", content: "Be brief." }] });
  expect([warm.response.output, sim.requests]).toEqual([[], []]);
  sim.reply({ calls: [{ name: "ls" }] }, "One file.");
  const { response } = await ask({ ...common, previous_response_id: warm.response.id, input: "List." });
  const input = [{ type: "function_call_output", call_id: response.output.at(-1).call_id, output: "a.txt" }];
  const last = await ask({ ...common, previous_response_id: response.id, input });
  expect(last.response.output.at(-1).content[0].text).toBe("One file.");
  expect(heard(sim)).toEqual(["Be brief.", "List.", "a.txt"]);
});

test("an unstored response lives on its own socket only, and not for ever", async () => {
  const [mine, other] = [await connect(), await connect()];
  const first = (await mine.ask()).response.id;
  const lost = { type: "error", status: 400, error: { code: "previous_response_not_found" } };
  expect(await other.ask({ previous_response_id: first })).toMatchObject(lost);
  let id = first;
  for (let turn = 0; turn < 4; turn++) id = (await mine.ask({ previous_response_id: id })).response.id;
  expect(await mine.ask({ previous_response_id: first })).toMatchObject(lost);
});

test("a stored response goes on from any socket", async () => {
  const { response } = await (await connect()).ask({ store: true, input: "Kept." });
  await (await connect()).ask({ previous_response_id: response.id });
  expect(heard(world.sims.openai)[0]).toBe("Kept.");
});

test("lanes run side by side, each in order", async () => {
  const { send, ending } = await connect();
  let release;
  const wait = new Promise((resolve) => {
    release = resolve;
  });
  world.sims.anthropic.reply({ items: [{ wait }, { text: "slow" }] });
  send({ stream_id: "a", model: MODELS.anthropic });
  send({ stream_id: "a", input: "second" });
  send({ stream_id: "b", input: "beside" });
  const next = async () => {
    const { stream_id, response } = await ending();
    return `${stream_id} ${response.output.at(-1).content[0].text}`;
  };
  expect(await next()).toMatch(/^b .*beside/);
  release();
  expect([await next(), await next()]).toEqual(["a slow", expect.stringMatching(/^a .*second/)]);
});

test("a socket has at most 32 named lanes", async () => {
  const { ask } = await connect();
  for (let lane = 0; lane < 32; lane++)
    expect((await ask({ generate: false, stream_id: `s${lane}` })).error).toBeUndefined();
  expect(await ask({ stream_id: "more" })).toMatchObject({
    stream_id: "more",
    error: { code: "websocket_stream_limit_reached" },
  });
});

test("a bad message gets an error with a status, and the socket goes on", async () => {
  const { socket, ask, ending } = await connect();
  for (const text of ["{", "[]", "{}", '{"type":"response.dance"}']) {
    socket.send(text);
    expect(await ending()).toMatchObject({ type: "error", status: 400 });
  }
  expect((await ask({ stream_id: "no spaces" })).error.code).toBe("invalid_stream_id");
  expect((await ask({ input: [{ role: "user" }] })).error.param).toBe("input[0].content");
  expect((await ask({ generate: false, model: "nobody/knows" })).status).toBe(400);
  expect((await ask()).type).toBe("response.completed");
});

test("a broken frame closes its own socket and no other", async () => {
  const [broken, other] = [await connect(), await connect()];
  broken.socket.send(Buffer.from([0xff, 0xfe]), { binary: false });
  expect((await once(broken.socket, "close"))[0]).toBe(1007);
  expect((await other.ask()).type).toBe("response.completed");
});

test("steering is refused, and its input is handed back", async () => {
  const steer = { previous_response_id: "resp_1", input: [{ role: "user", content: "Stop." }] };
  expect(await (await connect()).ask({ type: "response.steer", ...steer })).toMatchObject({
    type: "response.steer.failed",
    steer,
    error: { code: "steering_not_supported" },
  });
});

test("a provider's limit comes with the time to wait", async () => {
  world.sims.gemini.fail({ type: "rate_limit", retryAfterSeconds: 90 });
  const event = await (await connect()).ask({ model: MODELS.gemini });
  expect(event).toMatchObject({ status: 429, error: { code: "rate_limit_exceeded" } });
  expect(Number(event.headers["retry-after"])).toBeGreaterThan(60);
});

test("closing the socket aborts the upstream", async () => {
  const sim = world.sims.openai;
  const { socket, send } = await connect();
  const before = sim.requests.length;
  sim.fail({ type: "silence", afterItems: 1 });
  send({});
  await vi.waitUntil(() => sim.requests[before], 20_000);
  socket.close();
  await sim.requests[before].closed;
  expect(sim.requests[before].aborted).toBe(true);
});

test("the provider gets the headers of an HTTP request, and its routing state back within a run", async () => {
  const sim = world.sims.chatgpt;
  const { ask } = await connect({ "thread-id": "t", "openai-beta": "responses_websockets=2026-02-06" });
  const headersOf = async (turn_id) => {
    const client_metadata = {
      turn_id,
      ws_request_header_x_openai_internal_codex_responses_lite: "true",
      ws_request_header_authorization: "Bearer another",
    };
    await ask({ model: MODELS.chatgpt, client_metadata });
    return sim.requests.at(-1).headers;
  };
  const first = await headersOf("run-1");
  expect(first).toMatchObject({ "x-openai-internal-codex-responses-lite": "true", authorization: "Bearer login" });
  expect(Object.keys(first).filter((name) => /websocket|openai-beta|turn-state/.test(name))).toEqual([]);
  expect(await headersOf("run-1")).toHaveProperty("x-codex-turn-state");
  expect(await headersOf("run-2")).not.toHaveProperty("x-codex-turn-state");
});

test("a web page, and any other path, gets no socket", async () => {
  await expect(connect({ origin: "https://pages.example" })).rejects.toThrow("403");
  await expect(connect({}, `${gateway.url}/v1/messages`)).rejects.toThrow("404");
});

test("an open socket loses its access when keys are introduced", async () => {
  const own = await startGateway({ providers: world.providers });
  onTestFinished(() => own.close());
  const { ask } = await connect({}, `${own.url}/v1/responses`);
  await createKey(own.services.store, {}, 0);
  expect((await ask()).status).toBe(401);
});

test("a gateway that is stopping finishes the running turn and refuses the next", async () => {
  const own = await startGateway({ providers: world.providers });
  onTestFinished(() => own.close());
  const { send, ask, ending } = await connect({}, `${own.url}/v1/responses`);
  let release;
  const running = new Promise((started) => {
    world.sims.openai.reply(() => {
      started(undefined);
      return new Promise((resolve) => {
        release = resolve;
      });
    });
  });
  send({});
  await running;
  const drained = own.drain();
  expect(await ask({ stream_id: "late" })).toMatchObject({ status: 503, headers: { "retry-after": "1" } });
  release("Done.");
  expect((await ending()).type).toBe("response.completed");
  await drained;
});
