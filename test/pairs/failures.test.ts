import { expect, test } from "vitest";
import { describePairs, useGateway } from "./pairs.ts";

useGateway();

/** Streams that open well and then contradict themselves. Each holds `POISON`, which must never come back. */
const POISON = "poisoned-state";
const created = { type: "response.created", response: { id: "resp_1", output: [] } };
const completed = { type: "response.completed", response: { id: "resp_1", status: "completed", output: [] } };
const reasoning = { type: "reasoning", id: "rs_1", summary: [], encrypted_content: POISON };
const added = { type: "response.output_item.added", output_index: 0, item: reasoning };
const done = (changes: object) => ({ ...added, type: "response.output_item.done", item: { ...reasoning, ...changes } });
const summary = (summary_index: number) => {
  return {
    type: "response.reasoning_summary_text.delta",
    item_id: "rs_1",
    output_index: 0,
    summary_index,
    delta: "One.",
  };
};
const opening = [
  {
    type: "message_start",
    message: { id: "msg_1", role: "assistant", content: [], usage: { input_tokens: 1, output_tokens: 1 } },
  },
  { type: "content_block_start", index: 0, content_block: { type: "thinking", thinking: "" } },
];
const signed = (signature: unknown, index = 0) => ({
  type: "content_block_delta",
  index,
  delta: { type: "signature_delta", signature },
});
const closing = [
  { type: "message_delta", delta: { stop_reason: "end_turn" }, usage: { output_tokens: 1 } },
  { type: "message_stop" },
];
const candidate = (part: object) => ({
  candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }],
});
const choice = (delta: object) => ({ id: "c", choices: [{ index: 0, delta, finish_reason: "stop" }] });

const CONTRADICTIONS = {
  responses: {
    "a blob that is no string": [created, added, done({ encrypted_content: [POISON] }), completed],
    "a summary unlike its deltas": [
      created,
      added,
      summary(0),
      done({ summary: [{ type: "summary_text", text: "Two." }] }),
      completed,
    ],
    "a huge sparse index": [created, added, summary(2 ** 31), done({}), completed],
    "an item that never ends": [created, added, completed],
  },
  messages: {
    "a signature that is no string": [
      ...opening,
      signed([POISON]),
      { type: "content_block_stop", index: 0 },
      ...closing,
    ],
    "a delta of no block": [...opening, signed(POISON, 2 ** 31), { type: "content_block_stop", index: 0 }, ...closing],
    "a block that never ends": [...opening, signed(POISON), ...closing],
  },
  gemini: {
    "a signature that is no string": [candidate({ functionCall: { name: "ls" }, thoughtSignature: [POISON] })],
    "a call with no name": [candidate({ functionCall: {}, thoughtSignature: POISON })],
  },
  chat: {
    "reasoning that is no string": [choice({ reasoning_content: [POISON] })],
    "a huge sparse index": [choice({ reasoning: POISON, tool_calls: [{ index: 2 ** 31, function: { name: "ls" } }] })],
  },
};

describePairs(({ client, upstream, stream, start }) => {
  test("an overflow, of tokens or of bytes, comes in the form that makes the client compact", async () => {
    const { sim, agent } = await start();
    for (const fault of ["overflow", { type: "raw", status: 413, body: "Request Entity Too Large" }] as const) {
      sim.fail(fault);
      const { status, error } = await agent.run("Go.");
      expect(status).toBe(400);
      if (client === "messages") expect(error!.message).toMatch(/prompt is too long/i);
      else expect(error!.code).toBe("context_length_exceeded");
    }
  });

  test("a refusal stops the client, and a rate limit tells it how long to wait", async () => {
    const { sim, agent } = await start();
    sim.fail("bad_request");
    expect(await agent.run("Go.")).toMatchObject({ status: 400, error: { type: "invalid_request_error" } });
    sim.fail({ type: "rate_limit", retryAfterSeconds: 600 });
    const { status, headers } = await agent.resend();
    expect(status).toBe(429);
    expect(Number(headers["retry-after"])).toBeGreaterThan(500);
  });

  test("an error inside a 200 is a status code while there is no content", async () => {
    const { sim, agent } = await start();
    sim.fail({ type: "overloaded", afterItems: 0 });
    expect((await agent.run("Go.")).status).toBe(client === "messages" ? 529 : 503);
  });

  test.each(["cut", "server_error"] as const)(
    "a %s after content is one failure, and the thread goes on",
    async (type) => {
      const { sim, agent } = await start();
      sim.reply({ text: "Looking.", calls: [{ name: "ls" }], fault: { type, afterItems: 2 } }, "Recovered.");
      const reply = await agent.run("Go.");
      expect(reply).toMatchObject({ ok: false, terminals: 1, calls: [] });
      if (!stream) expect(reply.status).toBeGreaterThanOrEqual(500);
      // Claude refuses a history of its own client's that ends in its text, with or without the gateway.
      const prompt = client === "messages" && upstream.protocol === "messages" ? "Go on." : undefined;
      expect((await agent.run(prompt)).text).toBe("Recovered.");
    },
  );

  test("a stream that contradicts itself is one failure, and nothing of the broken item is kept", async () => {
    for (const [name, frames] of Object.entries(CONTRADICTIONS[upstream.protocol])) {
      const { sim, agent, sent } = await start();
      sim.fail({ type: "raw", frames });
      const reply = await agent.run("Go.");
      expect(reply, name).toMatchObject({ ok: false, terminals: 1, calls: [] });
      expect(reply.error!.message, name).toMatch(/stream is (broken|malformed)/);
      expect((await agent.run()).ok, name).toBe(true);
      expect(sent().raw, name).not.toContain(POISON);
    }
  });
});
