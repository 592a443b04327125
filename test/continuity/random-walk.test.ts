import fc from "fast-check";
import { expect, test } from "vitest";
import type { Issued, RecordedRequest } from "../../src/simulator/index.ts";
import { post } from "../steering/inbox.ts";
import { type Upstream, upstreams, useWorld } from "../support/world.ts";

const world = useWorld({ memory: { enabled: true } });
const NAMES = { responses: "openai", messages: "claude", gemini: "google", chat: "deepseek" } as const;
const MODEL_IDS = {
  responses: ["gpt-5.5", "gpt-5.4"],
  messages: ["claude-opus-5-6", "claude-sonnet-5-5"],
  gemini: ["gemini-3-pro-preview", "gemini-3-flash-preview"],
  chat: ["deepseek-reasoner", "deepseek-v4"],
};

const move = fc.oneof(
  {
    weight: 8,
    arbitrary: fc.record({
      upstream: fc.constantFrom(...upstreams),
      model: fc.nat(1),
      reply: fc.constantFrom("call", "calls", "text", "recall", "recall beside"),
      stream: fc.boolean(),
    }),
  },
  { weight: 2, arbitrary: fc.constantFrom("account", "steer") },
  { weight: 1, arbitrary: fc.constantFrom("compact", "compact", "restart") },
);

/** The design's table, written out a second time. */
function mayHave(upstream: Upstream, issued: Issued, { account, view }: RecordedRequest): boolean {
  if (upstream === "chat") return true;
  return issued.account === account && (upstream === "messages" || issued.model === view?.model);
}

/** Anthropic asks for thinking to be sent to any of its models, and itself drops what one cannot read. */
const problems = () => world.takeProblems().filter((problem) => !problem.includes("bound to another model"));

let serial = 0;
function repliesFor(kind: string) {
  const call = (name = "ls") => ({ name, args: name === "ls" ? { path: `${++serial}` } : { query: `${++serial}` } });
  if (kind === "text") return [`Text ${++serial}.`];
  if (kind === "recall") return [{ text: `Looking ${++serial}.`, calls: [call("recall")] }, { calls: [call()] }];
  return [
    {
      text: kind === "calls" ? `Calling ${++serial}.` : undefined,
      calls: kind === "call" ? [call()] : [call(), call(kind === "calls" ? "ls" : "recall")],
    },
  ];
}

test.each(["responses", "messages", "chat"] as const)(
  "on random walks, a %s client's values reach all who may have them and nobody else, under a stable prefix",
  async (client) => {
    const walk = fc.asyncProperty(fc.array(move, { minLength: 14, maxLength: 14 }), async (moves) => {
      const agent = world.agent(client, "responses", { dropsReasoning: true });
      world.sims.responses.reply({ reasoning: false, text: "Ready." });
      await agent.run(`Walk ${agent.thread}.`);
      agent.say("Begin.");
      let live: { upstream: Upstream; issued: Issued }[] = [];
      let gone: string[] = [];
      const earlier = new Map<string, string>();
      let key = "key-a";

      for (const move of moves) {
        if (move === "restart") await world.gateway.restart();
        else if (move === "steer") await post(world.gateway, agent.thread, { text: `Steer ${++serial}.` });
        else if (move === "account") {
          key = key === "key-a" ? "key-b" : "key-a";
          const providers = Object.entries(world.providers).map(([name, provider]) => [
            name,
            { ...provider, apiKey: key },
          ]);
          await world.gateway.reconfigure({ ...world.config, providers: Object.fromEntries(providers) });
        } else if (move === "compact") {
          const sim = world.sims.responses;
          const before = sim.issued.length;
          expect(problems()).toEqual([]);
          expect((await agent.compact()).error).toBeUndefined();
          // A Chat agent asks for its summary under other instructions and with no tools, which voids Claude's thinking.
          const voided = client === "chat" && agent.model.startsWith("claude/");
          expect(problems().filter((problem) => !(voided && problem.startsWith("droppedReasoning")))).toEqual([]);
          gone = [...gone, ...live.map(({ issued }) => issued.value)];
          live = sim.issued
            .slice(before)
            .flatMap((issued) => (issued.kind === "compaction" ? { upstream: "responses" as const, issued } : []));
          earlier.clear();
          agent.say("Carry on.");
        } else {
          const { upstream, model, reply, stream } = move;
          const sim = world.sims[upstream];
          const replies = repliesFor(reply);
          const script = sim.script;
          let before = sim.issued.length;
          const collect = () => {
            live.push(...sim.issued.slice(before).map((issued) => ({ upstream, issued })));
            before = sim.issued.length;
          };
          const faults: string[] = [];
          sim.script = (view) => {
            if (view.tools.length === 0) return { reasoning: false, text: "A summary." };
            collect();
            const request = sim.requests.at(-1)!;
            for (const { upstream: from, issued } of live) {
              const allowed = from === upstream && mayHave(upstream, issued, request);
              const sent =
                view.history.some(({ state }) => state.includes(issued.value)) ||
                (issued.kind === "compaction" && request.raw.includes(issued.value));
              if (sent !== allowed)
                faults.push(`${from}'s ${issued.kind} was ${sent ? "sent to" : "kept from"} ${view.model}`);
            }
            if (gone.some((value) => view.history.some(({ state }) => state.includes(value))))
              faults.push("a compacted value came back");
            const issuer = `${upstream} ${view.model} ${view.account}`;
            const history = view.history
              .flatMap(({ text, calls, results, state }) => [
                ...state,
                ...results.map((r) => `${r.id} ${r.text}`),
                text,
                ...calls.map((c) => c.id),
              ])
              .join("");
            if (!history.startsWith(earlier.get(issuer) ?? "")) faults.push(`the prefix changed for ${issuer}`);
            earlier.set(issuer, history);
            return replies.shift() ?? `Steered ${++serial}.`;
          };
          agent.model = `${NAMES[upstream]}/${MODEL_IDS[upstream][model]}`;
          const { error, calls } = await agent.step({ stream });
          sim.script = script;
          collect();
          expect([error, faults]).toEqual([undefined, []]);
          if (calls.length === 0) agent.say(`Prompt ${++serial}.`);
        }
      }
      await world.gateway.reconfigure(world.config);
      expect(problems()).toEqual([]);
    });
    await fc.assert(walk, {
      seed: 4747,
      numRuns: Number(process.env.THROUGHLINE_TEST_WALKS ?? 12),
      endOnFailure: true,
    });
  },
  600_000,
);
