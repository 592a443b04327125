import { expect, test } from "vitest";
import { served, useWorld } from "../routing/world.ts";
import { lastHistory } from "../support/world.ts";

const world = useWorld();

test.each([
  ["refuses", "overloaded"],
  [
    "is cut inside a call",
    {
      type: "raw",
      frames: [
        {
          choices: [
            { index: 0, delta: { tool_calls: [{ index: 0, id: "c", function: { name: "ls", arguments: "{" } }] } },
          ],
        },
      ],
    },
  ],
])('"Continue." goes only to the target that needs it, also when that one %s', async (_, fault) => {
  const [chat, claude] = [await world.simulate("chat"), await world.simulate("anthropic")];
  await world.configure({
    providers: { chat: served(chat), claude: served(claude, { apiKey: "key-a" }) },
    combos: { both: { targets: ["chat/small", "claude/claude-haiku-4-5"] } },
  });
  chat.fail(fault);
  const agent = world.agent("both", { effort: null }, "messages").say("Name a colour.");
  agent.history.push({ role: "assistant", content: "My colour is" });
  const prefill = ["user: Name a colour.", "assistant: My colour is"];

  expect((await agent.step()).error).toBeUndefined();
  expect(chat.requests.at(-1)!.raw).toContain("Continue.");
  expect(lastHistory(claude)).toEqual(prefill);
  await agent.run("Another.");
  expect(lastHistory(claude).join()).not.toContain("Continue.");
});
