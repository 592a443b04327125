import { expect, test } from "vitest";
import { launchPath } from "../../src/config/launch.ts";
import { HAND_OFF_BYTES, handOffOf } from "../../src/memory/hand-off.ts";
import { lastHistory, useWorld } from "../support/world.ts";

const world = useWorld({ memory: { enabled: true }, projects: { vault: { memory: "private" } } });
const headers = { "x-throughline-project": "shop" };
const given = () => /<hand-off>.*<\/hand-off>/s.exec(lastHistory(world.sims.chat).join("\n"))?.[0];
const takeOver = (from, id) =>
  world.agent("chat", "chat", { headers, baseUrl: world.gateway.url + launchPath({ from, id }) });
const section = (text, heading) =>
  text
    .split("\n\n")
    .find((part) => part.startsWith(heading))
    .split("\n")
    .flatMap((line) => (line.startsWith("{") ? JSON.parse(line) : []));

test("the first thread of a launch gets the work, keeps it, and hands the first task on", async () => {
  const old = world.agent("chat", "chat", { headers });
  world.sims.chat.reply({ calls: [{ name: "read", args: { path: "cart.ts" } }] }, "Read it.", "Switching.");
  await old.run("Build the cart.");
  await old.run("No, in cents.");
  const calls = world.sims.chat.requests.length;

  const next = takeOver(old.thread, "one");
  await next.run("Go on.");
  const text = given();
  expect(world.sims.chat.requests).toHaveLength(calls + 1);
  expect(section(text, "The task")).toMatchObject([{ text: "Build the cart." }]);
  expect(section(text, "What the user said")).toMatchObject([{ text: "No, in cents." }]);
  expect(section(text, "Files")).toMatchObject([{ read: "cart.ts" }]);
  expect(section(text, "The last steps").at(-1)).toMatchObject({ role: "assistant", text: "Switching." });
  await next.run("With tax.");
  expect(given()).toBe(text);

  await takeOver(old.thread, "one").run("Something else.");
  expect(given()).toBeUndefined();

  await takeOver(next.thread, "two").run("Go on.");
  expect(section(given(), "The task")).toMatchObject([{ text: "Build the cart." }]);
  expect(section(given(), "What the user said").at(-1)).toMatchObject({ text: "With tax." });

  await world.gateway.api("/api/memory/forget", { body: { containing: "in cents" } });
  await next.run("More.");
  expect(given()).toContain("Build the cart.");
  expect(given()).not.toContain("in cents");
});

test("work that went with a prompt which no model answered goes with the next one", async () => {
  const old = world.agent("chat", "chat", { headers });
  await old.run("Build the till.");
  const next = takeOver(old.thread, "after-a-failure");
  world.sims.chat.fail("bad_request");
  expect((await next.run("Go on.")).ok).toBe(false);
  next.history = [];
  await next.run("Go on, please.");
  expect(given()).toContain("Build the till.");
});

test("a thread that is unknown, ambiguous or no-store is refused by name", async () => {
  const ask = async (from) => (await world.gateway.api(`/api/memory/hand-off?from=${from}&project=blog`)).json();
  for (const thread of ["twin-a", "twin-b"]) await world.agent("chat", "chat", { thread, headers }).run("Hello.");
  expect((await ask("last")).error.message).toContain("no thread of blog");
  expect((await ask("twin")).error.message).toContain("twin-a, twin-b");
  await world.gateway.services.store.setNoStore({ tenant: "default", thread: "twin-a", noStore: true });
  expect((await ask("twin-a")).error.message).toContain("no-store");
  const refused = await takeOver("gone", "three").run("Go on.");
  expect(refused).toMatchObject({ status: 400, error: { message: expect.stringContaining("Thread gone") } });
});

test("a private project's work is handed over only within it", async () => {
  const inVault = { "x-throughline-project": "vault" };
  const old = world.agent("chat", "chat", { headers: inVault });
  await old.run("The codeword is walrus.");
  const outside = takeOver(old.thread, "four");
  expect(await outside.run("Go on.")).toMatchObject({ status: 403 });
  const inside = Object.assign(takeOver(old.thread, "five"), { headers: inVault });
  await inside.run("Go on.");
  expect(given()).toContain("walrus");
});

test("files are found in each client's calls, and no amount of work passes the stated size", () => {
  let ids = 0;
  const step = (role, text) => ({ id: `m${++ids}`, role, text, relayed: false });
  const many = (role) => Array.from({ length: 200 }, (_, n) => step(role, `${n} ${'数"'.repeat(2_000)}`));
  const calls = [
    'Read\nfile_path="/a.ts"',
    'Edit\nfile_path="/a.ts"\nold_string="x"',
    "apply_patch\n*** Begin Patch\n*** Update File: b c.ts\n@@\n*** Delete File: d.ts\n*** End Patch",
    'exec\ntext(await tools.apply_patch("*** Begin Patch\\n*** Add File: e.ts\\n+x\\n*** End Patch\\n"));',
    'Grep\npath="/src"',
    'read\nfilePath="f.ts"',
  ].map((text) => step("tool_call", text));
  const work = { thread: "t".repeat(500), project: null, said: many("user"), calls, last: many("assistant") };
  const { text } = handOffOf([work]);
  expect(Buffer.byteLength(text)).toBeLessThanOrEqual(HAND_OFF_BYTES);
  expect(section(text, "Files").map(({ changed, read }) => changed ?? `(${read})`)).toEqual([
    ...["e.ts", "b c.ts", "d.ts", "/a.ts", "(f.ts)"],
  ]);
  expect(section(text, "The last steps").at(-1).text).toMatch(/^199 /);
});
