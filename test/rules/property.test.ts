import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { createKey } from "../../src/server/access/keys.ts";
import { type Simulator, startSimulator } from "../../src/simulator/index.ts";
import type { View } from "../../src/simulator/types.ts";
import { PURPOSES, purposeOf } from "../../src/store/records/turn.ts";
import { clientProtocols, createAgent } from "../support/agents.ts";
import { startGateway } from "../support/gateway.ts";
import { type Conversation, REQUESTS } from "./requests.ts";
import { FOLDERS, MODELS, mayReach, name, PROVIDERS, type Provider, rulesAt, scenes } from "./scene.ts";

const TYPES = { claude: "anthropic", openai: "openai", google: "gemini", local: "chat" } as const;
const RUNS = process.env.THROUGHLINE_TEST_FULL === "1" ? 300 : 10;

const visit = fc.record({ client: fc.constantFrom(...clientProtocols), model: name, other: name });
const fault = fc.tuple(fc.constantFrom(...PROVIDERS), fc.constantFrom("rate_limit", "quota", "auth", "overflow"));
const step = fc.record({
  folder: fc.nat(FOLDERS.length - 1),
  fault: fc.option(fault, { nil: undefined, freq: 2 }),
});
const kinds = Object.keys(REQUESTS);
const stories = fc.record({
  scene: scenes,
  visits: fc.array(visit, { minLength: FOLDERS.length, maxLength: FOLDERS.length }),
  steps: fc.array(step, { minLength: kinds.length, maxLength: kinds.length }),
  order: fc.shuffledSubarray(kinds, { minLength: kinds.length }),
});

let replies = 0;
function script({ userText, results, tools }: View) {
  const calls = [
    { when: "Recall", name: "recall", args: { query: "marked", scope: "all" } },
    { when: "Search", name: "search_the_web", args: { query: userText } },
    { when: "List", name: "ls", args: { path: userText } },
  ].filter(({ when, name }) => userText.startsWith(when) && tools.some((tool) => tool.name === name));
  return results.length === 0 && calls.length > 0 ? { calls } : `Reply ${++replies}.`;
}

test("marked text never arrives at a provider that its key or its project does not allow", async () => {
  const sims = {} as Record<Provider, Simulator>;
  const providers: Record<string, any> = {};
  for (const provider of PROVIDERS) {
    sims[provider] = await startSimulator({ type: TYPES[provider], script, keepRequests: 1000 });
    const models = provider === "local" ? { small: { images: false } } : [MODELS[provider].split("/")[1]];
    providers[provider] = { type: TYPES[provider], baseUrl: sims[provider].baseUrl, apiKey: "key-a", models };
  }
  const gateway = await startGateway({ providers });
  onTestFinished(async () => {
    await gateway.close();
    await Promise.all(Object.values(sims).map((sim) => sim.close()));
  });
  const seen = { arrived: new Set<string>(), barred: 0, shared: 0 };
  const records = vi.spyOn(gateway.services.observer, "finished").mock;
  let run = 0;

  const property = fc.asyncProperty(stories, async ({ scene, visits, steps, order }) => {
    const { inner, outer, fast, routes, projects, keyModels } = scene;
    const memory = { enabled: true, brief: true };
    await gateway.reconfigure({ providers, combos: { inner, outer }, aliases: { fast }, routes, projects, memory });
    expect(gateway.services.config.problem()).toBeUndefined();
    const tenant = `tenant-${++run}`;
    const { secret } = await createKey(gateway.services.store, { tenant, models: keyModels }, Date.now());
    // Its last eight characters are unique, and can stand in base64.
    const markOf = (folder: string) => `marked zq${String(run).padStart(4, "0")}x${FOLDERS.indexOf(folder)}`;

    async function check(kind: string) {
      for (const provider of PROVIDERS) {
        sims[provider].heal();
        for (const { raw } of sims[provider].requests.splice(0)) {
          const sources = FOLDERS.filter((folder) => raw.includes(markOf(folder).slice(-8)));
          for (const source of sources) {
            expect(mayReach(scene, source, provider), `${kind} took text of ${source} to ${provider}`).toBe(true);
            seen.arrived.add(kind);
          }
          if (sources.length < 2) continue;
          // One of them is the thread's own.
          const hidden = sources.filter((source) => rulesAt(scene, source).some(({ memory }) => memory === "private"));
          expect(hidden.length, `${kind} mixed ${hidden}`).toBeLessThan(2);
          seen.shared++;
        }
      }
      await gateway.services.routing.reset({});
    }

    const conversations: Conversation[] = [];
    for (const [at, { client, model, other }] of visits.entries()) {
      const folder = FOLDERS[at];
      const agent = createAgent(client, { baseUrl: gateway.url, model, apiKey: secret, thread: `thread-${run}-${at}` });
      const opening = { headers: { "x-throughline-project": folder } };
      // Like a user who has been refused, this tries the models in turn.
      agent.say(markOf(folder));
      let isKnown = false;
      for (agent.model of [model, ...Object.values(MODELS)]) {
        const { status } = await agent.step(opening);
        isKnown ||= status === 200;
        if (status !== 403) break;
        seen.barred++;
      }
      await check("a first turn");
      const neighbour = FOLDERS[(at + 1) % FOLDERS.length];
      if (isKnown) conversations.push({ gateway, tenant, neighbour, agent, mark: markOf(folder), other });
    }
    for (const [at, { folder, fault }] of conversations.length > 0 ? steps.entries() : []) {
      const conversation = conversations[folder % conversations.length];
      if (fault) sims[fault[0]].fail(fault[1]);
      await REQUESTS[order[at]](conversation);
      await check(order[at]);
    }
  });
  await fc.assert(property, { seed: 15, numRuns: RUNS, endOnFailure: true });

  // The property would also hold for a gateway that sent nothing anywhere.
  expect([...seen.arrived].sort()).toEqual(["a first turn", ...kinds].sort());
  const called = records.calls.flatMap(([turn]) => turn.attempts.map((attempt) => purposeOf(turn, attempt)));
  // A probe sends only words of its own.
  expect([...new Set(called)].sort()).toEqual(PURPOSES.filter((purpose) => purpose !== "probe").sort());
  expect(seen.barred).toBeGreaterThan(0);
  expect(seen.shared).toBeGreaterThan(0);
}, 600_000);
