import { expect, onTestFinished, test } from "vitest";
import { startSimulator } from "../../src/simulator/index.ts";
import { spawnGateway } from "../support/gateway.ts";
import { createUser } from "./user.ts";

test("status shows the target that a thread is really on, and why the first choice is not it", async () => {
  const [first, second] = await Promise.all([startSimulator({ type: "openai" }), startSimulator({ type: "chat" })]);
  const gateway = await spawnGateway({
    providers: {
      first: { type: "openai", baseUrl: first.baseUrl, apiKey: "key-a", models: { big: { contextWindow: 200_000 } } },
      second: { type: "chat", baseUrl: second.baseUrl, models: { small: { contextWindow: 32_000 } } },
    },
    combos: { smart: { targets: ["first/big", "second/small"] } },
  });
  onTestFinished(async () => void (await Promise.all([gateway.close(), first.close(), second.close()])));
  const turn = () => gateway.post("/v1/responses", { model: "smart", input: "Hi." }, { "x-throughline-thread": "t1" });
  await (await turn()).text();
  expect((await gateway.cli("status")).stdout).toMatch(/t1 +smart +first\/big .*idle 0 min/);

  first.exhaust("key-a", 600);
  let release = () => {};
  const reached = new Promise<void>((arrive) => {
    second.script = () => {
      arrive();
      return new Promise((answer) => {
        release = () => answer("Done.");
      });
    };
  });
  const held = turn();
  await reached;
  const { stdout } = await gateway.cli("status");
  expect(stdout).toMatch(/t1 +smart +second\/small .*in a turn/);
  expect(stdout).toMatch(/first +openai +key 1 cooling until/);
  release();
  await (await held).text();

  expect((await gateway.cli("models", "SM")).stdout).toMatch(/^MODEL.*\nsmart +32,000.*\nsecond\/small +32,000.*\n$/);
  expect(JSON.parse((await gateway.cli("models", "--json")).stdout)).toHaveLength(3);
});

test("a mistyped command is not taken for an argument of `list`", async () => {
  const { code, stderr } = await createUser().throughline(["keys", "craete"]);
  expect([code, stderr]).toEqual([1, expect.stringContaining("unknown command 'craete'. The commands are create,")]);
});
