import { describe, expect, test } from "vitest";
import { PRESET_NAMES, PRESETS } from "../../src/config/presets.ts";
import { clientProtocols } from "../support/agents.ts";
import { signedFor } from "./vendors.ts";
import { useVendors } from "./world.ts";

const world = useVendors();

const KEY = "key-of-the-vendor";
const LS = { name: "ls", args: { path: "a path that is long enough for several deltas, 路径" } };
const OWN_TYPE = { responses: "openai", messages: "anthropic", chat: "chat" };
const ENDINGS = { openai: "/responses", anthropic: "/v1/messages", chat: "/chat/completions" };
const VERTEX = "projects/acme/locations/us-east5/publishers";

/** A model for each way in to a preset whose models have a protocol of their own, and the path that it must reach. */
const BY_MODEL = {
  bedrock: [
    ["anthropic.claude-opus-4-8", "anthropic", "/aws/anthropic/v1/messages"],
    [
      "eu.anthropic.claude-sonnet-4-5-20250929-v1:0",
      "anthropic",
      "/aws/model/eu.anthropic.claude-sonnet-4-5-20250929-v1:0/invoke-with-response-stream",
    ],
    ["openai.gpt-5.5", "openai", "/aws/openai/v1/responses"],
    ["openai.gpt-oss-120b", "chat", "/aws/v1/chat/completions"],
  ],
  vertex: [
    ["claude-opus-4-8", "anthropic", `/google/v1/${VERTEX}/anthropic/models/claude-opus-4-8:streamRawPredict`],
    [
      "gemini-3.1-pro-preview",
      "gemini",
      `/google/v1beta1/${VERTEX}/google/models/gemini-3.1-pro-preview:streamGenerateContent`,
    ],
  ],
  foundry: [["claude-opus-4-8", "anthropic", "/foundry/anthropic/v1/messages"]],
  azure: [["gpt-5.5", "openai", "/azure/openai/v1/responses"]],
  "opencode-zen": [
    ["gpt-5.5", "openai", "/opencode.ai/zen/v1/responses"],
    ["claude-opus-4-8", "anthropic", "/opencode.ai/zen/v1/messages"],
    ["gemini-3.5-flash", "gemini", "/opencode.ai/zen/v1/models/gemini-3.5-flash:streamGenerateContent"],
    ["glm-5.3", "chat", "/opencode.ai/zen/v1/chat/completions"],
  ],
  "opencode-go": [
    ["grok-4.7", "openai", "/opencode.ai/zen/go/v1/responses"],
    ["minimax-m3", "anthropic", "/opencode.ai/zen/go/v1/messages"],
    ["glm-5.3", "chat", "/opencode.ai/zen/go/v1/chat/completions"],
  ],
};

const cases = PRESET_NAMES.flatMap((preset) =>
  (BY_MODEL[preset] ?? [["some-model"]]).map(([model, type, path]) => ({ preset, model, type, path })),
);

function expectedRoute({ preset, type, path }, client) {
  if (type) return { type, path };
  const row = PRESETS[preset];
  const urls = { [row.type]: row.baseUrl, ...row.also };
  const own = (client === "responses" && row.forCodex) || OWN_TYPE[client];
  const spoken = own in urls ? own : row.type;
  return { type: spoken, path: urls[spoken].replace(/^https?:\//, "") + ENDINGS[spoken] };
}

function expectOwnCredential(preset, request) {
  const sent = ["authorization", "x-api-key", "api-key", "x-goog-api-key"].flatMap(
    (name) => request.headers[name] ?? [],
  );
  if (preset === "bedrock") expect(signedFor(request)).toMatch(/^eu-west-1 bedrock/);
  else expect(sent).toEqual([expect.stringMatching(preset === "vertex" ? /^Bearer ya29\./ : `^(Bearer )?${KEY}$`)]);
  expect(JSON.stringify(request.headers)).not.toContain("key-of-the-client");
}

describe.each(cases)("$preset serves $model", (one) => {
  const { preset, model } = one;

  test("to each client: a tool loop with its reasoning, at its own address and with its own credential", async () => {
    await world.gateway.reconfigure({ providers: { vendor: world.provider(preset) } });
    for (const client of clientProtocols) {
      const { type, path } = expectedRoute(one, client);
      const headers = { "user-agent": "the-client/1" };
      const agent = world.agent(client, `vendor/${model}`, {
        system: "Be brief.",
        apiKey: "key-of-the-client",
        headers,
      });
      world.sims[type].reply({ text: "Looking.", calls: [LS, LS] }, "Two files.");

      expect((await agent.run("List them.")).text, agent.replies.at(-1)?.raw).toBe("Two files.");
      expect(agent.replies[0].calls).toMatchObject([LS, LS]);
      const { view, usage } = world.sims[type].requests.at(-1)!;
      expect(view!.history.flatMap((entry) => entry.state)).not.toEqual([]);
      expect(usage).toMatchObject(agent.replies[1].usage!);

      const requests = world.requests.splice(0);
      expect(requests.map(({ url }) => url.split("?")[0])).toEqual([path, path]);
      for (const request of requests) expectOwnCredential(preset, request);
      // Some plans serve only the agents that they list, and forbid passing for one.
      expect(requests[0].headers["user-agent"]).toMatch(type === OWN_TYPE[client] ? /^the-client/ : /^throughline\//);
    }
  });

  test("and its overflow is recognized, and its limit makes a combo move on", async () => {
    const spare = { type: "gemini", baseUrl: world.sims.gemini.baseUrl, apiKey: KEY } as const;
    const combos = { both: { targets: [`vendor/${model}`, "spare/gemini-3.5-flash"] } };
    await world.gateway.reconfigure({ providers: { vendor: world.provider(preset), spare }, combos });
    const sim = world.sims[expectedRoute(one, "chat").type];

    sim.fail("overflow");
    const overflow = await world.agent("chat", `vendor/${model}`).run("More.");
    expect(overflow).toMatchObject({ status: 400, error: { code: "context_length_exceeded" } });
    sim.fail("rate_limit");
    expect((await world.agent("chat", "both").run("Hello.")).ok).toBe(true);
    expect(world.requests).toHaveLength(2);
  });
});
