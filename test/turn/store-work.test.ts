import { expect, onTestFinished, test, vi } from "vitest";
import { Threads } from "../../src/continuity/threads.ts";
import { responsesClient } from "../../src/protocols/responses/client.ts";
import { arrivalOf } from "../../src/turn/arrival.ts";
import { parseBody } from "../../src/wire/body.ts";
import { commit, entrance, entry } from "../store/samples.ts";
import { gate } from "../support/gate.ts";
import { useWorld } from "../support/world.ts";

const world = useWorld();

function watch(operation: "commitTurn" | "lookUpLedger") {
  const spy = vi.spyOn(world.gateway.services.store, operation);
  onTestFinished(() => spy.mockRestore());
  return spy.mock;
}

test("an ending that adds nothing to the last item's commit does not wait for another", async () => {
  const commits = watch("commitTurn");
  const heard = gate();
  const item = { id: "fc_1", type: "function_call", call_id: "call_1", name: "ls", arguments: "{}" };
  async function* frames() {
    yield { type: "response.created", response: { id: "resp_1", output: [] } };
    yield { type: "response.output_item.done", output_index: 0, item };
    await heard.opened;
    yield { type: "response.completed", response: { id: "resp_1", output: [item] } };
  }
  world.sims.responses.fail({ type: "raw", frames: frames() });
  const { error } = await world
    .agent("responses", "responses")
    .say("Go.")
    .step({ onEvent: ({ type }) => type === "response.output_item.done" && heard.open() });
  expect([error, commits.calls.map(([{ changes }]) => changes.entries.length)]).toEqual([undefined, [1]]);
});

function join(thread: string, store = world.gateway.services.store) {
  const input = ["a", "b", "c", "d", "e", "f"].flatMap((text) => [
    { role: "user", content: `${thread} ${text}?` },
    { role: "assistant", content: `${text}.` },
  ]);
  const headers = { "x-throughline-thread": thread };
  const client = responsesClient.decode(
    parseBody(Buffer.from(JSON.stringify({ model: "m", input })), "input"),
    headers,
  );
  const arrival = arrivalOf(
    { caller: { tenant: "default", headers }, client },
    world.gateway.services.config.current(),
  );
  return new Threads(store, Date.now).join(arrival);
}

test("a history never seen before has each of its keys looked up once", async () => {
  const lookUps = watch("lookUpLedger");
  const { history } = await join("cold");
  const replies = history.keys.filter((key) => key.startsWith("t:"));
  expect(lookUps.calls.flatMap(([{ keys }]) => keys).sort()).toEqual(replies.sort());
});

test("an entry that another node commits while the thread is being entered is still found", async () => {
  const { store } = world.gateway.services;
  let key = "";
  const racing = {
    ...store,
    async lookUpLedger(query) {
      const rows = await store.lookUpLedger(query);
      if (key !== "") return rows;
      [key] = query.keys;
      await store.enterThread(entrance("raced"));
      await store.commitTurn(commit("raced", { entries: [entry(key)] }, Date.now()));
      return rows;
    },
  };
  const { transaction } = await join("raced", racing);
  expect(transaction.get(key)).toBeDefined();
});
