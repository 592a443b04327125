import { expect, onTestFinished, test } from "vitest";
import { startSimulator } from "../../src/simulator/index.ts";
import { toolLoop, traces } from "../support/agent-scripts.ts";
import { startGateway } from "../support/gateway.ts";
import { codexOn } from "./matrix.ts";

/** Five rules that no table has, each refused in another shape. */
function refuse(body) {
  const calls = body.messages.flatMap((message) => message.tool_calls ?? []);
  if ("stream_options" in body) {
    const detail = [
      { type: "extra_forbidden", loc: ["body", "stream_options"], msg: "Extra inputs are not permitted" },
    ];
    return { status: 422, body: { detail } };
  }
  if (JSON.stringify(body.tools).includes('"additionalProperties"')) {
    return { status: 400, body: { message: 'Our tool compiler has no use for "additionalProperties" in a schema' } };
  }
  if (body.messages.some(({ role }, at) => role === "user" && body.messages[at - 1]?.role === "user")) {
    return { status: 500, body: { error: "template error: two user turns in a row" } };
  }
  if (body.reasoning_effort === "medium") return "reasoning_effort: choose low or high";
  return calls.some(({ id }) => !/^[a-z\d]{12}$/i.test(id))
    ? "A tool call ID has exactly 12 letters or digits."
    : undefined;
}

test("Codex finishes a tool loop on a server with five unknown quirks, and its next thread meets no refusal", async () => {
  const sim = await startSimulator({ type: "chat", script: toolLoop, refuse });
  onTestFinished(() => sim.close());
  const gateway = await startGateway({ providers: { odd: { type: "chat", baseUrl: sim.baseUrl } } });
  const options = { model: "odd/house-model", config: { model_reasoning_effort: "medium" } };

  for (const codex of [codexOn(gateway, options), codexOn(gateway, options)]) {
    const outcome = await codex.run("Run a command, then write a note.");
    expect(outcome.stdout, outcome.output).toContain(`${traces.finished}\n${traces.commandOutput}`);
    expect(sim.problems).toHaveLength(5);
  }
  const { lessons } = await (await gateway.api("/api/lessons")).json();
  expect(lessons.map(({ mend }) => mend.type).sort()).toEqual(["efforts", "ids", "omit", "roles", "schema"]);
});

test("Codex runs a call that has a fraction where it wants a whole number", async () => {
  const sim = await startSimulator({ type: "chat", script: ({ results }) => results[0]?.text ?? "No result." });
  onTestFinished(() => sim.close());
  sim.reply({ calls: [{ name: "exec_command", args: '{"cmd":"echo ran-$((40+2))","yield_time_ms":5000.0}' }] });
  const gateway = await startGateway({ providers: { odd: { type: "chat", baseUrl: sim.baseUrl } } });
  const outcome = await codexOn(gateway, { model: "odd/house-model" }).run("Run it.");
  expect(outcome.stdout, outcome.output).toContain("ran-42");
});
