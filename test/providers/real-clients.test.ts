import { expect, onTestFinished, test } from "vitest";
import { toolLoop, traces } from "../support/agent-scripts.ts";
import { createClaude, createCodex } from "../support/clients/index.ts";
import { signedFor } from "./vendors.ts";
import { useVendors } from "./world.ts";

const world = useVendors();

test.each([
  ["Claude Code", createClaude, ""],
  // Bedrock has no search, and this model binds its thinking to the tools that it was given.
  ["Codex", (options) => createCodex({ ...options, config: { web_search: "disabled" } }), "/v1"],
])(
  "%s finishes a tool loop that moves from Anthropic to Bedrock to Vertex, with its thinking",
  async (_name, create, path) => {
    const providers = Object.fromEntries(
      ["anthropic", "bedrock", "vertex"].map((name) => [name, world.provider(name)]),
    );
    const targets = ["anthropic/claude-opus-5-5", "bedrock/eu.anthropic.claude-opus-5-5", "vertex/claude-opus-5-5"];
    await world.gateway.reconfigure({ providers, combos: { "claude-opus-5-5": { targets } } });
    const sim = world.sims.anthropic;
    const limit = { reasoning: false, fault: { type: "rate_limit", retryAfterSeconds: 600 } } as const;
    sim.reply(toolLoop, limit, toolLoop, limit, toolLoop);
    const client = create({ baseUrl: world.gateway.url + path, model: "claude-opus-5-5" });
    onTestFinished(client.close);

    const { code, output, stdout } = await client.run("Run a command, then write a note.");
    expect(code, output).toBe(0);
    expect(stdout).toContain(`${traces.finished}\n${traces.commandOutput}`);
    const hosts = world.requests.map(({ url }) => url.split("/")[1]);
    expect(hosts).toEqual(["api.anthropic.com", "api.anthropic.com", "aws", "aws", "google"]);
    expect(signedFor(world.requests[2])).toBe("eu-west-1 bedrock");
    expect(sim.requests.at(-1)!.view!.history.flatMap(({ state }) => state)).toHaveLength(2);
  },
);
