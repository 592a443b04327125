import fc from "fast-check";
import { afterEach, describe, expect, test, vi } from "vitest";
import { keyed } from "../../src/continuity/keys.ts";
import { NO_RETENTION } from "../../src/continuity/policy.ts";
import { Replay } from "../../src/continuity/replay.ts";
import { ThreadState } from "../../src/continuity/thread-state.ts";
import { textMessage } from "../../src/conversation/items.ts";
import { anywhere, cumulativePass, sectionLength, sectionPass } from "../../src/memo/sections.ts";
import { adapt } from "../../src/protocols/adapt.ts";
import { arrange } from "../../src/protocols/arrange.ts";
import { chatClient } from "../../src/protocols/chat/client.ts";
import { messagesClient } from "../../src/protocols/messages/client.ts";
import { responsesClient } from "../../src/protocols/responses/client.ts";
import { chatUpstreamFor } from "../../src/providers/quirks/chat.ts";
import { geminiUpstreamFor } from "../../src/providers/quirks/gemini.ts";
import { messagesUpstreamFor } from "../../src/providers/quirks/messages.ts";
import { responsesUpstreamFor } from "../../src/providers/quirks/responses.ts";
import { parseBody } from "../../src/wire/body.ts";
import { writeJson } from "../../src/wire/json-write.ts";

afterEach(() => void vi.restoreAllMocks());

const sectionsOf = (length: number) => vi.spyOn(sectionLength, "shortestFrom").mockReturnValue(length);
const decode = (client, history) => {
  const body = { model: "m", max_tokens: 9, [client.historyKey]: history };
  return client.decode(parseBody(Buffer.from(JSON.stringify(body)), client.historyKey), {}).request;
};
const issuerOf = (protocol, more = {}) => ({
  provider: "p",
  protocol,
  destination: "d",
  model: "m",
  account: "a",
  ...more,
});

describe("a pass", () => {
  const list = [{}, {}, {}, {}];

  test("runs again only on a section that has changed, or under another key", () => {
    sectionsOf(2);
    const compute = vi.fn((section, _key) => section.length);
    const pass = sectionPass(anywhere, compute);
    const runs = (elements, key) => {
      compute.mockClear();
      pass(elements, key);
      return compute.mock.calls.length;
    };
    expect(runs(list, { a: 1 })).toBe(2);
    expect(runs([...list, {}], { a: 1 })).toBe(1);
    expect(runs(list.with(1, {}), { a: 1 })).toBe(1);
    expect([{ a: 2 }, { a: 2, b: 1 }, { a: 2 }, new Map(), new Map()].map((key) => runs(list, key))).toEqual([
      2, 2, 2, 2, 2,
    ]);
  });

  test("that is cumulative runs again from a changed label on", () => {
    sectionsOf(1);
    const pass = cumulativePass(anywhere, (_, __, { previous, labels }: any) => ({
      text: (previous?.text ?? "") + labels,
    }));
    const before = pass(list, {}, [..."abcd"]);
    const after = pass(list, {}, [..."aXcd"]);
    expect([after[0] === before[0], after[3]]).toEqual([true, { text: "aXcd" }]);
  });
});

describe("a remembered replay", () => {
  const reasoning = { type: "reasoning", id: "rs_1", summary: [], encrypted_content: "sealed" };
  const answer = { role: "assistant", content: "Hello." };
  const { items } = decode(responsesClient, [reasoning, answer]);
  const file = {
    ...textMessage("user", ""),
    parts: [
      { type: "text", text: "Read." },
      { type: "file", source: { type: "file_id", id: "file-1" } },
    ],
  };
  const { history } = keyed([...items, file, ...decode(responsesClient, [answer]).items]);
  const key = history.keys[0];
  const ledgerOf = (entry) => ({ get: (wanted) => (wanted === key ? entry : undefined) });
  const openai = issuerOf("responses");
  const claude = issuerOf("messages");
  const to = (issuer, more = {}) => ({ recipient: { issuer, native: true, retention: NO_RETENTION, ...more } });
  const other = { model: issuerOf("responses", { model: "n" }), account: issuerOf("responses", { account: "b" }) };
  const openingWith = (opening) => ({ history: { ...history, keys: history.keys.with(2, "").with(3, opening) } });
  const base = {
    history,
    headers: {},
    clientProtocol: "responses",
    ledger: ledgerOf({ issuer: openai }),
    withheld: new Map(),
    unbound: false,
    ...to(openai),
  };
  const switched = (name) => ({ retention: { ...NO_RETENTION, [name]: true } });

  test.each([
    ["the client's protocol", {}, { clientProtocol: "chat" }],
    ["the ledger", {}, { ledger: ledgerOf({ issuer: claude }) }],
    ["what is withheld", {}, { withheld: new Map([[key, "refused"]]) }],
    ["the issuer", {}, to(other.model)],
    ["whether the backend is native", {}, to(openai, { native: false })],
    ["the model switch", to(other.model), to(other.model, switched("modelSwitch"))],
    ["the account switch", to(other.account), to(other.account, switched("accountSwitch"))],
    ["the binding of thinking", { ledger: ledgerOf({ issuer: claude }), ...to(claude) }, { unbound: true }],
    ["a key of the history", {}, { history: { ...history, keys: history.keys.with(0, "unknown") } }],
    [
      "the opening, in a later section",
      { ...openingWith("u:one"), ledger: ledgerOf({ issuer: openai, opening: "u:one" }) },
      openingWith("u:two"),
    ],
  ])("is not used once %s has changed", (_, before, change) => {
    const outcome = (input) => {
      const replay = new Replay(input);
      return [replay.items.map(({ type, id }) => [type, id]), replay.decisions.records()];
    };
    sectionsOf(1);
    const first = outcome({ ...base, ...before });
    const second = outcome({ ...base, ...before, ...change });
    expect(second).not.toEqual(first);
    sectionsOf(Number.POSITIVE_INFINITY);
    expect(second).toEqual(outcome({ ...base, ...before, ...change }));
  });

  test("cannot be outdated by a later refusal, since a thread replaces its map of withheld values", () => {
    const withheld = (key) => [{ scope: "s", key, reason: "refused" }];
    const state = new ThreadState(
      { record: { revision: 0 }, state: { splices: [], withheld: withheld("a") } } as any,
      0,
    );
    const before = state.withheldFrom("s");
    state.committed(
      { entries: [], used: [], superseded: [], splices: [], confirmed: [], withheld: withheld("b") } as any,
      1,
    );
    expect([[...before.keys()], [...state.withheldFrom("s").keys()]]).toEqual([["a"], ["a", "b"]]);
  });
});

// Untidy on purpose: empty texts, instructions anywhere, calls without results, repeated ids and unknown items.
const text = fc.constantFrom("", " ", "One.", "Two.");
const id = fc.constantFrom("call_0", "call_1", "call_that.is/long_enough_to_be_unique");
const IMAGE = "data:image/png;base64,iVBORw0KGgo=";
const said = (...roles) => fc.record({ role: fc.constantFrom(...roles), content: text });
const blocks = (role, ...kinds) =>
  fc
    .array(
      fc.oneof(
        text.map((text) => ({ type: "text", text })),
        ...kinds,
      ),
      { minLength: 1, maxLength: 3 },
    )
    .map((content) => ({ role, content }));
const CLIENTS = [
  [
    responsesClient,
    said("user", "assistant"),
    said("user", "assistant", "developer"),
    id.map((call_id) => ({ type: "function_call", call_id, name: "ls", arguments: "{}" })),
    id.map((call_id) => ({
      type: "function_call_output",
      call_id,
      output: [{ type: "input_image", image_url: IMAGE }],
    })),
    fc.nat(9).map((n) => ({ type: "reasoning", id: `rs_${n}`, summary: [], encrypted_content: `sealed ${n}` })),
    fc.constantFrom(
      { type: "web_search_call", id: "ws_1", action: { type: "search", query: "q" } },
      { type: "novel" },
      { type: "compaction", encrypted_content: "sealed" },
    ),
  ],
  [
    messagesClient,
    said("user", "assistant", "system"),
    blocks(
      "user",
      id.map((tool_use_id) => ({ type: "tool_result", tool_use_id, content: "Done." })),
      fc.constant({ type: "novel" }),
    ),
    blocks(
      "assistant",
      id.map((id) => ({ type: "tool_use", id, name: "ls", input: {} })),
      fc.nat(9).map((n) => ({ type: "thinking", thinking: "Hm.", signature: `signed ${n}` })),
    ),
  ],
  [
    chatClient,
    said("user", "assistant", "system"),
    fc.tuple(text, id).map(([content, id]) => ({
      role: "assistant",
      content,
      reasoning_content: "Hm.",
      tool_calls: [{ id, type: "function", function: { name: "ls", arguments: "{}" } }],
    })),
    id.map((tool_call_id) => ({ role: "tool", tool_call_id, content: "Done." })),
  ],
] as const;
const query = (type, id, more = {}) => ({ type, native: false, official: true, model: { id }, ...more });
const UPSTREAMS = [
  responsesUpstreamFor(query("openai", "gpt-5.5")),
  messagesUpstreamFor(query("anthropic", "claude-opus-5-6")),
  geminiUpstreamFor(query("gemini", "gemini-3-pro-preview")),
  chatUpstreamFor(query("chat", "deepseek-reasoner", { preset: "deepseek" })),
];

/** All the passes that lie between a client's history and a provider's body. */
function sentFor(client, entries, codec) {
  const request = decode(client, entries);
  const { history } = keyed(request.items);
  const recipient = { issuer: issuerOf(codec.protocol), native: false, retention: NO_RETENTION };
  const circumstances = { clientProtocol: client.protocol, ledger: new Map(), withheld: new Map(), unbound: false };
  const { items, issuedCallIds, decisions } = new Replay({ history, headers: {}, recipient, ...circumstances });
  const arranged = arrange(items, { ownProtocol: client.protocol === codec.protocol, issuedCallIds });
  const adapted = adapt({ ...request, items: arranged }, codec, undefined);
  const { body, losses } = codec.encode(adapted.request, {});
  return [history.keys, decisions.records(), new Set([...adapted.losses, ...losses]), String(writeJson(body))];
}

test.each(CLIENTS.map(([client, ...entries]) => [client.protocol, client, entries] as const))(
  "a %s history that is cut wherever the rule allows is sent just as one that is not cut at all",
  (_, client, entries) => {
    const shortest = sectionsOf(1);
    const histories = fc.array(fc.oneof(...entries), { minLength: 2, maxLength: 16, size: "max" });
    const property = fc.property(histories, fc.constantFrom(0, 1, 2, 3), (history, upstream) => {
      const [cut, whole] = [1, Number.POSITIVE_INFINITY].map((length) => {
        shortest.mockClear().mockReturnValue(length);
        return sentFor(client, history, UPSTREAMS[upstream]);
      });
      expect(cut).toEqual(whole);
    });
    fc.assert(property, { seed: 1, numRuns: Number(process.env.THROUGHLINE_TEST_WALKS ?? 4) * 100 });
  },
);
