import { expect, test } from "vitest";
import { startSimulator } from "../../src/simulator/index.ts";
import { closing } from "../server/rig.ts";
import { startGateway } from "../support/gateway.ts";

/** Too plain to be taken for a secret anywhere else, and JSON may escape its slash. */
const KEY = "open/sesame";
const quoted = `Key ${KEY} is not valid.`;
const opening = {
  type: "message_start",
  message: { id: "m", role: "assistant", content: [], usage: { input_tokens: 1 } },
};
const ERRORS = {
  openai: [
    [{ type: "error", code: KEY, message: quoted }],
    [
      { type: "response.created", response: { id: "r" } },
      { type: "warning", text: quoted },
      { type: "response.failed", response: { error: { code: "x", message: quoted } } },
    ],
  ],
  anthropic: [[opening, { type: "error", error: { type: "invalid_request_error", message: quoted } }]],
  chat: [[{ choices: [{ index: 0, delta: { content: "Hm" } }] }, { error: { message: quoted } }]],
  gemini: [[{ error: { code: 400, message: quoted } }]],
};
const REQUESTS = {
  "/v1/responses": { input: "Hi.", store: false },
  "/v1/messages": { messages: [{ role: "user", content: "Hi." }], max_tokens: 9 },
  "/v1/chat/completions": { messages: [{ role: "user", content: "Hi." }] },
};

test.each(Object.keys(ERRORS) as (keyof typeof ERRORS)[])(
  "an error from %s that quotes its key reaches no client with it",
  async (type) => {
    const sim = closing(await startSimulator({ type }));
    const gateway = closing(await startGateway({ providers: { p: { type, baseUrl: sim.baseUrl, apiKey: KEY } } }));
    const body = JSON.stringify({ type: "error", error: { message: quoted } }).replaceAll("/", "\\/");
    const faults = [
      ...ERRORS[type].map((frames) => ({ frames })),
      ...[200, 400].map((status) => ({ status, body })),
      { status: 200, headers: { "content-type": "text/html" }, body: `<html><title>${quoted}</title></html>` },
    ];
    const answers = [];
    for (const fault of faults) {
      sim.heal();
      sim.fail({ type: "raw", ...fault }, 99);
      for (const [path, request] of Object.entries(REQUESTS)) {
        for (const stream of [true, false])
          answers.push(await (await gateway.post(path, { model: "p/m", stream, ...request })).text());
      }
    }
    expect(answers.filter((answer) => answer.includes("sesame"))).toEqual([]);
    expect(answers.filter((answer) => answer.includes("Key [redacted] is")).length).toBeGreaterThanOrEqual(12);
  },
);
