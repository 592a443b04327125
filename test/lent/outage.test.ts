import { expect, onTestFinished, test, vi } from "vitest";
import { dateOf } from "../../src/memory/lines.ts";
import { storeFailure } from "../../src/store/failures.ts";
import type { Store } from "../../src/store/store.ts";
import { memoryOf, notesModel } from "../memory/samples.ts";
import { served } from "../routing/world.ts";
import { PIXEL } from "../support/pixel.ts";
import { BARE, HELPER, useLending } from "./lending.ts";

const world = useLending();

/** The next call of the operation finds the store down: before it has done anything, or just after its commit. */
function interrupt(operation: keyof Store, when: "before" | "after" = "before") {
  const store: any = world.gateway.services.store;
  const original = store[operation];
  const spy = vi.spyOn(store, operation).mockImplementationOnce(async (input) => {
    if (when === "after") await original(input);
    throw storeFailure("store_down", "The database is not available.");
  });
  onTestFinished(() => spy.mockRestore());
  return spy;
}

async function distil(thread: string) {
  const { store } = world.gateway.services;
  await memoryOf(store, "default").say([`Decided ${thread}: Postgres.`], { thread, project: thread, at: Date.now() });
  await (await world.gateway.api("/api/memory/distil", { body: { thread } })).text();
  return (await store.listNotes({ scope: { tenant: "default", project: thread }, limit: 10 })).map(({ text }) => text);
}

test("an image's description outlasts a short outage of the store", async () => {
  const { bare, helper } = await world.lend({ vision: HELPER });
  bare.script = () => "A button.";
  const saving = interrupt("addDescriptions");
  expect((await world.agent(BARE).run(["What is this?", { image: PIXEL }])).error).toBeUndefined();
  expect([helper.requests.length, saving.mock.calls.length]).toEqual([1, 2]);
});

test("so does the summary that stands in for another provider's compaction", async () => {
  const openai = await world.simulate("openai");
  const { bare } = await world.lend({}, { providers: { openai: served(openai, { apiKey: "key-a" }) } });
  const agent = world.agent("openai/gpt-5.5", {}, "responses");
  await agent.run("Hello.");
  await agent.compact();
  bare.reply(() => {
    interrupt("commitTurn");
    return "A summary of it all.";
  }, "Done.");
  expect((await agent.say("More.").step({ model: BARE })).text).toBe("Done.");
  expect(bare.requests.map(({ raw }) => raw.includes("A summary of it all."))).toEqual([false, true]);
});

test.each([
  ["phrasesFromTools", "before"],
  ["settleStretch", "before"],
  ["settleStretch", "after"],
] as const)("notes are stored and counted once if %s fails %s its work", async (operation, when) => {
  const { helper } = await world.lend({ notes: HELPER }, { memory: { enabled: true } });
  helper.script = notesModel;
  const spent = () => world.gateway.services.store.noteTokensOn(dateOf(world.gateway.services.now()));
  const [before, interrupted] = [await spent(), interrupt(operation, when)];
  expect(await distil(operation + when)).toEqual([`${operation + when} is Postgres`]);
  expect(interrupted).toHaveBeenCalled();
  expect(helper.requests).toHaveLength(1);
  const { usage } = (await world.turns(1))[0].attempts[0];
  expect((await spent()) - before).toBe(usage.uncached + usage.cacheRead + usage.cacheWrite + usage.output);
});

test("a job's answer is not thrown away because the lesson of its repair met an outage", async () => {
  const openai = await world.simulate("openai");
  const providers = { openai: served(openai, { apiKey: "key-a" }) };
  await world.lend({ notes: "openai/gpt-5.5" }, { providers, memory: { enabled: true } });
  const error = {
    message: "max_output_tokens is too large: 8000. This model supports at most 4096 completion tokens.",
  };
  openai.fail({ type: "raw", status: 400, body: { error } });
  openai.script = notesModel;
  const saving = interrupt("saveLessons");
  expect(await distil("lesson")).toEqual(["lesson is Postgres"]);
  expect([openai.requests.length, saving.mock.calls.length]).toEqual([2, 2]);
});
