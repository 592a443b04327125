import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startSimulator } from "../../src/simulator/index.ts";
import { closing, keyOf, MODEL } from "../server/rig.ts";
import { createAgent } from "../support/agents.ts";
import { spawnGateway, startGateway } from "../support/gateway.ts";
import { describeStores, select } from "../support/stores.ts";

describeStores("a text that is forgotten", (stores) => {
  test.each(["zebra-77", 'C:\\é "zebra" (7)'])(
    "%s leaves steering, recall queries and titles, and is reported where it stays",
    async (text) => {
      const place = await stores.place();
      const sim = closing(await startSimulator({ type: "anthropic" }));
      const providers = { claude: { type: "anthropic", baseUrl: sim.baseUrl, apiKey: "key-a" } } as const;
      const gateway = closing(
        await startGateway({ providers, memory: { enabled: true }, store: { url: place.url } }, { home: place.dir }),
      );
      const agent = (thread: string) =>
        createAgent("responses", { baseUrl: gateway.url, model: "claude/claude-opus-5-6", thread });
      const steer = (words: string) => gateway.api("/api/threads/steered/inbox", { body: { text: words } });
      const listing = { calls: [{ name: "ls" }] };

      const steered = agent("steered").say("List.");
      sim.reply(listing, { calls: [{ name: "recall", args: { query: `about ${text}` } }] }, listing);
      await steered.step();
      await steer(`Use ${text} now.`);
      await steered.step();
      await steer(`And ${text.toUpperCase().replace("É", "é")} later.`);
      sim.reply({ items: [{ reasoning: `I think of ${text}.` }, { text: "Done." }] });
      await agent("thought").run(`Think \x1b[31m${text}\x1b[0m.`);
      expect(sim.requests[2].raw.match(/zebra/g)!.length).toBeGreaterThanOrEqual(2);

      const { stdout } = await gateway.cli("memory", "forget", "--containing", text, "--yes");
      expect(stdout).toMatch(
        /Also erased it from: steering, what the gateway added.*\nIt stays.*\n {2}thought: kept reasoning\n$/,
      );
      expect((await steered.step()).ok).toBe(true);
      expect(sim.requests.at(-1)!.raw).not.toMatch(/zebra/i);
      expect(sim.requests.at(-1)!.raw).toMatch(/Use \[forgotten\] now.*about \[forgotten\].*And \[forgotten\] later/s);
      for (const table of ["threads", "inbox", "splices", "memories"]) {
        expect(JSON.stringify(await select(place, `SELECT * FROM ${table}`)), table).not.toMatch(/zebra/i);
      }
      // Thinking is bound to the history before it, so what followed the changed text is refused once and then withheld.
      expect(sim.problems).toEqual([expect.stringContaining("bound to a different conversation")]);
    },
  );
});

test("no secret that the gateway holds is found in memory or in an export, whatever it looks like", async () => {
  const sim = closing(await startSimulator({ type: "gemini" }));
  const providers = {
    google: { type: "gemini", baseUrl: sim.baseUrl, apiKey: "key-a" },
    other: { type: "chat", baseUrl: sim.baseUrl, apiKey: "$OTHER", headers: { "x-auth": "Bearer held2header" } },
  } as const;
  const env = { OTHER: "held1plain/words", THROUGHLINE_ADMIN_TOKEN: "" };
  const first = closing(await startGateway({ providers, memory: { enabled: true } }, { env }));
  const { secret } = await keyOf(first);
  const login = { accessToken: "held3access", refreshToken: "held4refresh" };
  await first.services.routing.addAccount({ provider: "chatgpt", id: "a" }, "work", login);
  await first.drain();

  // In a process of its own, which has seen none of them being made.
  const gateway = closing(await spawnGateway(undefined, { home: first.home, env }));
  const admin = readFileSync(join(gateway.home, "admin-token"), "utf8").trim();
  const secrets = [
    secret,
    admin,
    gateway.env.THROUGHLINE_SECRET_KEY,
    env.OTHER,
    "held2header",
    ...Object.values(login),
  ];
  const text = `walrus \x1b[1m${secret} THROUGHLINE_KEY=${secrets.join(" and ")}`;
  await createAgent("chat", { baseUrl: gateway.url, model: MODEL, thread: "t", apiKey: secret }).run(text);
  await gateway.request("/api/threads/t/inbox", { body: { text }, headers: { authorization: `Bearer ${admin}` } });
  for (const command of [
    ["memory", "search", "walrus", "--json"],
    ["threads", "export"],
  ]) {
    const { stdout } = await gateway.cli(...command);
    expect(stdout).toContain("walrus");
    expect(secrets.filter((held) => stdout.includes(held))).toEqual([]);
  }
});

test("an export cannot command a terminal, and reads back the same", async () => {
  const sim = closing(await startSimulator({ type: "gemini" }));
  const providers = { google: { type: "gemini", baseUrl: sim.baseUrl, apiKey: "key-a" } } as const;
  const gateway = closing(await startGateway({ providers }));
  const prompt = "a\u009b31m b\u202ec";
  await createAgent("chat", { baseUrl: gateway.url, model: MODEL, thread: "t" }).run("Hi.");
  await gateway.api("/api/threads/t/inbox", { body: { text: prompt } });
  const { stdout } = await gateway.cli("threads", "export");
  expect(stdout).not.toMatch(/[\u009b\u202e]/);
  expect(JSON.parse(stdout.split("\n")[1]).text).toBe(prompt);
});
