import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { served } from "../routing/world.ts";
import { agentScript, callTo } from "../support/agent-scripts.ts";
import { clientProtocols } from "../support/agents.ts";
import { PIXEL } from "../support/pixel.ts";
import { BARE, HELPER, useLending } from "./lending.ts";

const world = useLending();
const DESCRIPTION = "A red button that says Deploy.";
const sent = (sim, at = -1) => JSON.stringify(sim.requests.at(at).body.messages).slice(0, -1);

test.each(clientProtocols)(
  "a %s client's image is described once, and the prefix survives a restart",
  async (client) => {
    const { bare, helper } = await world.lend({ vision: HELPER });
    helper.reply(DESCRIPTION, "Other words.");
    bare.script = () => "A button.";
    const agent = world.agent(BARE, {}, client);
    await agent.run(["What is this?", { image: PIXEL }]);
    expect(sent(bare)).toContain(DESCRIPTION);
    expect(helper.requests[0]!.raw).toContain(PIXEL);
    expect(helper.requests[0]!.raw).not.toContain("What is this?");
    expect((await world.turns(1))[0].attempts).toMatchObject([{ purpose: "vision" }, { provider: "bare" }]);

    await world.gateway.restart();
    await agent.run(["And the same again?", { image: PIXEL }]);
    expect(sent(bare).startsWith(sent(bare, -2))).toBe(true);
    expect(sent(bare).split(DESCRIPTION)).toHaveLength(3);
    expect(helper.requests).toHaveLength(1);
  },
);

test("a failure leaves the notice for good, and the image is tried again if it is shown again", async () => {
  const { bare, helper } = await world.lend({ vision: HELPER });
  helper.fail("bad_request");
  helper.reply(DESCRIPTION);
  const agent = world.agent(BARE);
  expect((await agent.run(["Look.", { image: PIXEL }])).ok).toBe(true);
  await agent.run("Well?");
  expect(helper.requests).toHaveLength(1);
  await agent.run(["Look again.", { image: PIXEL }]);
  expect(sent(bare).startsWith(sent(bare, -2))).toBe(true);
  expect(sent(bare)).toMatch(/was left out here.*A red button/);
});

test("a model that sees gets the image, and a blind one is never asked to describe it", async () => {
  const { bare, helper } = await world.lend({ vision: BARE });
  await world.agent(HELPER).run(["Look.", { image: PIXEL }]);
  expect(helper.requests[0]!.raw).toContain(PIXEL);
  await world.agent(BARE).run(["Look.", { image: PIXEL }]);
  expect(bare.requests).toHaveLength(1);
  expect(sent(bare)).toContain("was left out here");
});

test("a model that has learnt to see gets images in a new thread, and a thread under way keeps its notices", async () => {
  const { bare } = await world.lend({});
  const configure = (models) =>
    world.configure({ providers: { bare: served(bare, { preset: "deepseek", apiKey: "key-a", models }) } });
  bare.script = () => "A button.";
  await configure({ "deepseek-flash": { images: false } });
  const old = world.agent("bare/deepseek-flash");
  await old.run(["Look.", { image: PIXEL }]);
  await configure(undefined);
  await old.run("Well?");
  expect(sent(bare)).toContain("was left out here");
  await world.agent("bare/deepseek-flash").run(["Look.", { image: PIXEL }]);
  expect(sent(bare)).toContain(PIXEL);
});

test("descriptions go with their thread", async () => {
  await world.lend({ vision: HELPER });
  await world.agent(BARE, { thread: "seen" }).run(["Look.", { image: PIXEL }]);
  const stored = () => world.gateway.services.store.readDescriptions({ tenant: "default", thread: "seen" });
  expect(await stored()).toHaveLength(1);
  await world.gateway.api("/api/threads/seen", { method: "DELETE" });
  await expect.poll(stored).toEqual([]);
});

test.each([
  ["claude", (view, path) => callTo(view, "Read", { file_path: path })],
  ["codex", (view, path) => callTo(view, "view_image", { path })],
] as const)("%s reads an image with a model that cannot see", async (name, look) => {
  const { bare, helper } = await world.lend({ vision: HELPER });
  const client = world[name]();
  const path = join(client.work, "shot.png");
  writeFileSync(path, Buffer.from(PIXEL, "base64"));
  bare.script = agentScript((view) => [() => look(view, path)]);
  helper.reply(DESCRIPTION);
  const { code, output } = await client.run("Look at the screenshot.");
  expect(code, output).toBe(0);
  expect(sent(bare)).toContain(DESCRIPTION);
});
