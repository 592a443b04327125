import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { createHistoryCache } from "../../src/server/body/history-cache.ts";
import { post } from "../steering/inbox.ts";
import { type Agent, clientProtocols, defaultTools } from "../support/agents.ts";
import { MODELS, type Upstream, upstreams, useWorld } from "../support/world.ts";

const world = useWorld({ memory: { enabled: true } });
/** Enough for a history to be cut into several sections, at every stage on its way. */
const FIRST_STEPS = 36;

const uncached = createHistoryCache(0);

const place = fc.double({ min: 0, max: 0.99, noNaN: true });
const move = fc.oneof(
  { weight: 4, arbitrary: fc.record({ kind: fc.constantFrom("call", "calls", "text", "recall") }) },
  { weight: 2, arbitrary: fc.record({ kind: fc.constant("switch"), to: fc.constantFrom(...upstreams) }) },
  { weight: 3, arbitrary: fc.record({ kind: fc.constantFrom("edit", "drop", "delay", "rewind"), at: place }) },
  { weight: 3, arbitrary: fc.record({ kind: fc.constantFrom("fork", "steer", "tools", "account", "blind") }) },
  { weight: 1, arbitrary: fc.record({ kind: fc.constant("compact") }) },
);

let serial = 0;
const call = (name = "ls") => ({ name, args: { [name === "ls" ? "path" : "query"]: `é${++serial}` } });

function repliesFor(kind: string) {
  if (kind === "text") return [{ text: `Text ${++serial}.` }];
  if (kind === "recall") return [{ calls: [call("recall")] }, { calls: [call()] }];
  return [kind === "calls" ? { text: "Both.", calls: [call(), call()] } : { calls: [call()] }];
}

/**
 * Sends the history past the cache and then through it. The first is refused, so the second finds the store as the first did.
 * A second node would not do: what it wrote would make this one forget the very work that is to be checked.
 */
async function stepBothWays(agent: Agent, upstream: Upstream, kind: string) {
  const sim = world.sims[upstream];
  const sentBy = async (sender: Agent, replies: object[]) => {
    const from = sim.requests.length;
    sim.script = (view) => (view.tools.length === 0 ? "A summary." : (replies.shift() ?? "Steered."));
    const { error } = await sender.step();
    const sent = sim.requests.slice(from).find(({ raw }) => raw.includes("Runs ls."));
    expect(sent, error?.message).toBeDefined();
    return sent?.raw;
  };
  const sentUncached = () => {
    const parse = vi.spyOn(world.gateway.services.histories, "parse").mockImplementation(uncached.parse);
    return sentBy(agent.fork(), [{ fault: "bad_request" }]).finally(() => parse.mockRestore());
  };
  let expected = await sentUncached();
  // An edit can void Claude's thinking. The simulator's refusal then changes the store, until all of it is withheld.
  for (let tries = 0; tries < 3 && world.takeProblems().length > 0; tries++) expected = await sentUncached();
  expect(await sentBy(agent, repliesFor(kind))).toBe(expected);
  if (agent.replies.at(-1)?.calls.length === 0) agent.say(`Prompt ${++serial}.`);
}

function alter({ history }: Agent, kind: string, share: number) {
  const results = history.filter((entry) => JSON.stringify(entry).includes("result of"));
  const at = history.indexOf(results[Math.floor(share * results.length)]);
  if (at < 0) return;
  if (kind === "edit") history[at] = JSON.parse(JSON.stringify(history[at]).replace("result of", "result of an old"));
  else if (kind === "rewind") history.length = at + 1;
  else if (kind === "delay") history.push(...history.splice(at, 1));
  else history.splice(at, 1);
}

async function configure({ apiKey, images }: { apiKey: string; images: boolean }) {
  // DeepSeek refuses an image for this model, whatever the config says.
  const sighted = Object.values(MODELS).filter((name) => name !== MODELS.chat);
  const models = Object.fromEntries(sighted.map((name) => [name.split("/")[1], { images }]));
  const providers = Object.entries(world.providers).map(([name, provider]) => [name, { ...provider, apiKey, models }]);
  await world.gateway.reconfigure({ ...world.config, providers: Object.fromEntries(providers) });
}

test.each(clientProtocols)(
  "a %s client's requests go upstream in the same bytes with the cache on and off",
  async (client) => {
    const ancestor = world.agent(client, "responses").say(["Look.", { image: "iVBORw0KGgo=" }]);
    for (let step = 0; step < FIRST_STEPS; step++) {
      const upstream = upstreams[step % upstreams.length] as Upstream;
      world.sims[upstream].script = () => ({ calls: [call()] });
      expect((await ancestor.step({ model: MODELS[upstream] })).ok).toBe(true);
    }

    const walk = fc.asyncProperty(fc.array(move, { minLength: 10, maxLength: 10 }), async (moves) => {
      let agent = ancestor.fork({ thread: `walk-${++serial}` });
      let upstream = upstreams[serial % upstreams.length] as Upstream;
      const settings = { apiKey: "key-a", images: true };
      await configure(settings);
      agent.model = MODELS[upstream];
      await stepBothWays(agent, upstream, "call");

      for (const move of moves) {
        if ("to" in move) upstream = move.to;
        else if ("at" in move) alter(agent, move.kind, move.at);
        else if (move.kind === "fork") agent = agent.fork({ thread: `walk-${++serial}` });
        else if (move.kind === "steer") await post(world.gateway, agent.thread, { text: `Steer ${++serial}.` });
        else if (move.kind === "tools") agent.tools = defaultTools.slice(0, 1 + (++serial % 2));
        else if (move.kind === "account") await configure(Object.assign(settings, { apiKey: `key-${++serial}` }));
        else if (move.kind === "blind") await configure(Object.assign(settings, { images: !settings.images }));
        else if (move.kind === "compact") await agent.compact().then(() => agent.say("Carry on."));
        agent.model = MODELS[upstream];
        await stepBothWays(agent, upstream, move.kind);
      }
      world.takeProblems();
    });
    const numRuns = Number(process.env.THROUGHLINE_TEST_WALKS ?? 5);
    await fc.assert(walk, { seed: 4747, numRuns, endOnFailure: true });
    await configure({ apiKey: "key-a", images: true });
  },
  600_000,
);
