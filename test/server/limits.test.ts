import { afterAll, beforeAll, expect, test } from "vitest";
import { type Simulator, startSimulator } from "../../src/simulator/index.ts";
import { LIMITS } from "../../src/wire/limits.ts";
import { type SpawnedGateway, spawnGateway } from "../support/gateway.ts";
import { ask, configFor, errorOf, MODEL } from "./rig.ts";

let sim: Simulator;
let gateway: SpawnedGateway;
beforeAll(async () => {
  sim = await startSimulator({ type: "gemini" });
  const env = { NODE_OPTIONS: "--max-old-space-size=1024" };
  gateway = await spawnGateway(configFor(sim, { memory: { enabled: true } }), { env });
});
afterAll(() => Promise.all([gateway.close(), sim.close()]));

const many = (count: number, json: string) => `[${`${json},`.repeat(count - 1)}${json}]`;
const body = (members: string) => `{"model":"${MODEL}","max_tokens":9,${members}}`;
const USER = '{"role":"user","content":"a"}';
const TEXT = '{"type":"text","text":"a"}';
const CALL = '{"id":"c","type":"function","function":{"name":"f","arguments":"{}"}}';
const over = LIMITS.list + 1;
const ROUTES = { responses: "/v1/responses", messages: "/v1/messages", chat: "/v1/chat/completions" };

test.each([
  ["responses", "'input' has more than 50,000 entries", () => `"input":${many(1_000_000, USER)}`],
  ["messages", "'messages' has more than 50,000 entries", () => `"messages":${many(LIMITS.history + 1, USER)}`],
  ["chat", "'messages' has more than 50,000 entries", () => `"messages":${many(LIMITS.history + 1, USER)}`],
  [
    "responses",
    "'input[0].content' has more than 10,000",
    () => `"input":[{"role":"user","content":${many(over, TEXT)}}]`,
  ],
  [
    "messages",
    "'messages[0].content' has more than 10,000",
    () => `"messages":[{"role":"user","content":${many(over, TEXT)}}]`,
  ],
  [
    "chat",
    "'messages[0].content' has more than 10,000",
    () => `"messages":[{"role":"user","content":${many(over, TEXT)}}]`,
  ],
  ["messages", "'system' has more than 10,000", () => `"system":${many(over, TEXT)},"messages":[${USER}]`],
  [
    "responses",
    "'tools' has more than 10,000",
    () => `"input":"a","tools":${many(over, '{"type":"function","name":"f"}')}`,
  ],
  ["messages", "'tools' has more than 10,000", () => `"messages":[${USER}],"tools":${many(over, '{"name":"f"}')}`],
  ["chat", "'tools' has more than 10,000", () => `"messages":[${USER}],"tools":${many(over, CALL)}`],
  [
    "chat",
    "'messages[0].tool_calls' has more than 10,000",
    () => `"messages":[{"role":"assistant","tool_calls":${many(over, CALL)}}]`,
  ],
  [
    "chat",
    "more than 1,000,000 values",
    () => `"messages":${many(150, `{"role":"user","content":${many(7_000, TEXT)}}`)}`,
  ],
  ["responses", "more than 1,000,000 values", () => `"input":"a","metadata":${many(10_000_000, "{}")}`],
  ["responses", "more than 1,000 members", () => Array.from({ length: 1_001 }, (_, n) => `"k${n}":0`).join()],
] as const)("%s is refused with: %s", async (route, message, members) => {
  const refused = await errorOf(await gateway.post(ROUTES[route], body(members())));
  expect(refused).toMatchObject({ status: 413, message: expect.stringContaining(message) });
  expect(sim.requests).toEqual([]);
});

test("the management API has the same limit on values", async () => {
  const refused = await gateway.api("/api/memory/forget", { body: `{"ids":${many(10_000_000, "{}")}}` });
  expect(await errorOf(refused)).toMatchObject({ status: 413 });
});

test("a history at the limit is served, and what is added by its id counts", async () => {
  const served = await gateway.post(ROUTES.responses, body(`"input":${many(LIMITS.history, USER)}`));
  expect(served.status).toBe(200);
  const more = await ask(gateway, {}, { previous_response_id: (await served.json()).id });
  expect(await errorOf(more)).toMatchObject({ status: 413, message: expect.stringContaining("50,000 entries") });
});

test("a list inside a call's arguments is not built", async () => {
  const call = { type: "function_call", call_id: "c", name: "f", arguments: `{"a":${many(2_000_000, "{}")}}` };
  const input = [JSON.parse(USER), call, { type: "function_call_output", call_id: "c", output: "" }];
  await ask(gateway, {}, { input });
  expect(Object.values(sim.requests.at(-1)!.body.contents[1].parts[0].functionCall.args).some(Array.isArray)).toBe(
    false,
  );
});
