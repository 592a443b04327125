import { expect, test } from "vitest";
import { served, useWorld } from "../routing/world.ts";
import { lastHistory } from "../support/world.ts";

const world = useWorld();

/** A call reaches a client of another protocol only once it is whole, so this has content and still sends nothing. */
const HALF_A_CALL = [
  { type: "message_start", message: { id: "msg_1", content: [], usage: { input_tokens: 9, output_tokens: 1 } } },
  { type: "content_block_start", index: 0, content_block: { type: "tool_use", id: "toolu_1", name: "ls", input: {} } },
  { type: "content_block_delta", index: 0, delta: { type: "input_json_delta", partial_json: '{"path":' } },
];

test.each([
  ["refuses", "overloaded"],
  ["is cut inside a call", { type: "raw", frames: HALF_A_CALL }],
])('"Continue." goes only to the target that needs it, also when that one %s', async (_, fault) => {
  const [newer, older] = [await world.simulate("anthropic"), await world.simulate("anthropic")];
  await world.configure({
    providers: { newer: served(newer, { apiKey: "key-a" }), older: served(older, { apiKey: "key-a" }) },
    combos: { both: { targets: ["newer/claude-opus-5-6", "older/claude-haiku-4-5"] } },
  });
  newer.fail(fault);
  const agent = world.agent("both", { effort: null }, "chat").say("Name a colour.");
  agent.history.push({ role: "assistant", content: "My colour is" });

  expect((await agent.step()).error).toBeUndefined();
  expect(newer.requests.at(-1)!.raw).toContain("Continue.");
  expect(lastHistory(older)).toEqual(["user: Name a colour.", "assistant: My colour is"]);
  await agent.run("Another.");
  expect(older.requests.at(-1)!.raw).not.toContain("Continue.");
});
