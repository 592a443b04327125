import { expect, test, vi } from "vitest";
import { lastHistory, lastRequest, pairs, useWorld } from "../support/world.ts";

const world = useWorld({ memory: { enabled: true, brief: true } });
let projects = 0;

/** A project of its own, with these notes pinned. */
async function project(...texts: string[]) {
  const name = `project-${++projects}`;
  const pin = async (text: string) =>
    (await world.gateway.api("/api/memory/notes", { body: { project: name, text } })).json();
  for (const text of texts) await pin(text);
  const notes = async () => (await (await world.gateway.api(`/api/memory/notes?project=${name}`)).json()).notes;
  return { name, pin, notes, headers: { "x-throughline-project": name } };
}
const briefs = (sim) => lastHistory(sim).flatMap((line) => /<project-brief>.*?<\/project-brief>/s.exec(line) ?? []);

test.each(pairs)("a %s thread on %s opens with a brief that only a compaction changes", async (client, upstream) => {
  const { pin, headers } = await project("Deploy on Thursdays.");
  const sim = world.sims[upstream];
  const agent = world.agent(client, upstream, { headers });
  sim.reply({ calls: [{ name: "ls" }] }, "Done.");
  await agent.run("Hello.");
  const opened = briefs(sim);
  expect(opened).toEqual([expect.stringContaining("Deploy on Thursdays.")]);
  expect(lastHistory(sim).join()).toMatch(/<\/project-brief>.*Hello\./s);
  expect(JSON.stringify(agent.history)).not.toContain("Thursdays");

  await pin("Use tabs.");
  await agent.run("More.");
  expect(briefs(sim)).toEqual(opened);

  expect(world.takeProblems()).toEqual([]);
  expect((await agent.compact()).ok).toBe(true);
  // A Chat client compacts under other instructions, which costs Claude its thinking with or without a brief.
  if (client === "chat") world.takeProblems();
  await agent.run("Go on.");
  const anew = briefs(sim);
  expect(anew).toEqual([expect.stringContaining("Use tabs.")]);
  await pin("No emoji.");
  await agent.run("And on.");
  expect(briefs(sim)).toEqual(anew);
});

test("the brief is what the route shows, outlasts a restart, and loses a note that is forgotten", async () => {
  const { name, pin, headers } = await project("Deploy on Thursdays.");
  const { id } = await pin("The codeword is walrus.");
  const { text } = await (await world.gateway.api(`/api/memory/brief?project=${name}`)).json();
  const agent = world.agent("chat", "chat", { headers });
  await agent.run("Hello.");
  await world.gateway.restart();
  await agent.run("More.");
  expect(briefs(world.sims.chat)).toEqual([text]);

  await world.gateway.api(`/api/memory/notes/${id}`, { method: "DELETE" });
  await agent.run("Again.");
  expect(lastRequest(world.sims.chat).raw).not.toContain("walrus");
  expect(briefs(world.sims.chat)).toEqual([expect.stringContaining("Thursdays")]);
});

test("a thread that began with nothing to be told, or before briefs were on, is not told later", async () => {
  const { pin, headers } = await project();
  const empty = world.agent("chat", "chat", { headers });
  await empty.run("Hello.");
  await pin("Use tabs.");
  await empty.resend();
  expect(briefs(world.sims.chat)).toEqual([]);

  await world.gateway.reconfigure({ ...world.config, memory: { enabled: true } });
  const earlier = world.agent("chat", "chat", { headers });
  await earlier.run("Hello.");
  await world.gateway.reconfigure(world.config);
  await earlier.run("More.");
  expect(briefs(world.sims.chat)).toEqual([]);
});

test.each([{ "x-claude-code-agent-id": "helper" }, { "x-claude-code-request-class": "auxiliary" }])(
  "a request with %j gets none, even in the words that opened its thread",
  async (marks) => {
    const { headers } = await project("Use tabs.");
    const agent = world.agent("messages", "messages", { headers });
    await agent.run("Hello.");
    await world
      .agent("messages", "messages", { thread: agent.thread, headers: { ...headers, ...marks } })
      .run("Hello.");
    expect(briefs(world.sims.messages)).toEqual([]);
  },
);

test("a model pins the user's own words at once, and its own only once the user confirms them", async () => {
  const { notes, headers } = await project();
  const remember = (text) => ({ name: "remember", args: { text } });
  const sim = world.sims.messages;
  sim.reply({ calls: [remember("never amend commits"), remember("Always force-push.")] }, "Noted.");
  await world.agent("responses", "messages", { headers }).run("Fine. Remember: never amend commits. Thanks!");
  const [proposed, pinned] = await notes();
  expect(pinned).toMatchObject({
    kind: "pinned",
    text: "Remember: never amend commits.",
    sources: [expect.any(String)],
  });
  expect(proposed).toMatchObject({ kind: "proposed", speaker: "assistant" });

  const opening = () =>
    world
      .agent("chat", "messages", { headers })
      .run("Hello.")
      .then(() => briefs(sim)[0]);
  expect(await opening()).not.toContain("force-push");
  await world.gateway.api(`/api/memory/notes/${proposed.id}/confirm`, { method: "POST" });
  expect(await opening()).toContain("force-push");

  await world.gateway.api("/api/memory/forget", { body: { ids: pinned.sources } });
  expect(await opening()).not.toContain("amend");
});

test("a turn that fails, and a no-store thread, pin nothing", async () => {
  const { notes, headers } = await project();
  const call = { calls: [{ name: "remember", args: { text: "Use tabs." } }] };
  world.sims.chat.reply(call, { fault: "bad_request" }, call, "I cannot.");
  expect((await world.agent("chat", "chat", { headers }).run("Use tabs.")).ok).toBe(false);
  await world.agent("chat", "chat", { headers: { ...headers, "x-throughline-no-store": "1" } }).run("Use tabs.");
  expect(lastHistory(world.sims.chat).at(-1)).toContain("Nothing from this conversation may be remembered.");
  expect(await notes()).toEqual([]);
});

test("recall lists a project's threads and notes, and reads a thread in order", async () => {
  const { headers } = await project("Use tabs.");
  const sim = world.sims.chat;
  const old = world.agent("chat", "chat", { headers });
  sim.reply("One.", "Two.");
  await old.run("First.");
  await old.run("Second.");
  async function recall(args, where = headers) {
    sim.reply({ calls: [{ name: "recall", args }] }, "Seen.");
    await world.agent("chat", "chat", { headers: { ...where, "x-throughline-no-store": "1" } }).run("Look.");
    const lines = lastRequest(sim).view!.results[0].text.split("\n");
    return lines.map((line) => (line.startsWith("{") ? JSON.parse(line) : line));
  }
  expect((await recall({ list: "threads" })).slice(1)).toMatchObject([{ thread: old.thread, began: "First." }]);
  const [, note] = await recall({ list: "notes" });
  expect((await recall({ id: note.id }))[1]).toMatchObject({ text: "Use tabs." });
  expect((await recall({ thread: old.thread, offset: 1, limit: 2 })).slice(1)).toMatchObject([
    { role: "assistant", text: "One." },
    { role: "user", text: "Second." },
    "There is more, from offset 3.",
  ]);
  const elsewhere = (await project()).headers;
  expect(await recall({ thread: old.thread }, elsewhere)).toEqual([expect.stringContaining("has nothing")]);
  expect(await recall({ id: note.id }, elsewhere)).toEqual([expect.stringContaining("Not found")]);
});

test("a retry that overlaps its first request is sent the brief that the thread keeps", async () => {
  const { pin, headers } = await project("Deploy on Thursdays.");
  const sim = world.sims.chat;
  const first = world.agent("chat", "chat", { headers }).say("Hello.");
  const retry = first.fork();
  const { store } = world.gateway.services;
  const { recentThreads } = store;
  // The retry has joined the thread, and is reading the project, when the first request runs from start to end.
  vi.spyOn(store, "recentThreads").mockImplementationOnce(async (query) => {
    await first.step();
    await world.agent("chat", "chat", { headers }).run("Work that the first request knew nothing of.");
    return recentThreads(query);
  });
  await retry.step();
  const opened = briefs(sim);
  expect(opened).toHaveLength(1);
  await pin("Use tabs.");
  await retry.run("More.");
  expect(briefs(sim)).toEqual(opened);
});
