import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { CLI } from "../support/gateway.ts";
import { useWorld } from "../support/world.ts";
import { showThread, states } from "./inbox.ts";

const world = useWorld();
const THREAD = "a7c1e0d2-main";

beforeAll(async () => {
  await world.agent("messages", "messages", { thread: THREAD }).run("Go.");
  await world.agent("messages", "messages", { thread: THREAD, headers: { "x-claude-code-agent-id": "a1" } }).run("Do.");
});

test.each([
  [["steer", "a", "fix"], 'There is no thread "a". Give the message in quotes'],
  [["steer", "use", "the", "staging", "database"], "Give the message in quotes"],
  [["steer", "a7c1"], "That is a thread's id."],
  [["threads", "delete", "a7c1"], `give its whole id: ${THREAD}`],
  [["threads", "import", "no-such-file"], "Cannot read no-such-file: no such file or directory."],
  [["threads", "import", "-"], "The input is empty."],
])("%j is refused with its cause, and changes nothing", async (args, cause) => {
  expect(await world.gateway.cli(...args)).toMatchObject({ code: 1, stderr: expect.stringContaining(cause) });
  expect(await states(world.gateway, THREAD)).toEqual({});
});

test("a message can come from standard input", async () => {
  const input = "\uFEFF- one\n- two\r\n";
  expect(spawnSync(process.execPath, [CLI, "steer", "a7c1", "-"], { env: world.gateway.env, input }).status).toBe(0);
  expect((await showThread(world.gateway, THREAD)).inbox).toMatchObject([{ text: "- one\n- two" }]);
});

test("a thread that is named twice is exported once", async () => {
  const { stderr } = await world.gateway.cli(
    "threads",
    "export",
    "a7c1",
    THREAD,
    "-o",
    join(world.gateway.home, "out"),
  );
  expect(stderr).toContain("Added 1 thread to");
});

test("deleting a thread names its sub-agents, which remain", async () => {
  const deleted = await world.gateway.cli("threads", "delete", THREAD);
  expect(deleted).toMatchObject({ code: 0, stderr: expect.stringContaining(`${THREAD}/a1`) });
  expect((await showThread(world.gateway, `${THREAD}/a1`)).prompt).toBe("Do.");
});
