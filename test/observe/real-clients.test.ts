import { expect, test } from "vitest";
import { startProvider } from "../messages/providers.ts";
import { closing } from "../server/rig.ts";
import { toolLoop } from "../support/agent-scripts.ts";
import { createClaude, createCodex } from "../support/clients/index.ts";

const CLIENTS = { "Claude Code": createClaude, Codex: createCodex };
const ALL = [
  ["Claude Code", "anthropic"],
  ["Codex", "openai"],
  ["Claude Code", "openai"],
  ["Codex", "anthropic"],
  ["Claude Code", "gemini"],
  ["Codex", "chat"],
] as const;

// Both move breakpoints, counters and ids about from one request to the next. None of that may take the blame for a miss.
test.each(ALL.slice(0, process.env.THROUGHLINE_TEST_FULL ? undefined : 2))(
  "%s on %s changes nothing as its thread grows",
  async (name, type) => {
    const { sim, gateway, model } = closing(await startProvider(type, { config: { capture: { enabled: true } } }));
    const usage = { input: 9_000, cacheRead: 0, cacheWrite: 9_000 };
    sim.script = async (view) => {
      const reply = await toolLoop(view);
      return { ...(typeof reply === "string" ? { text: reply } : reply), usage };
    };
    const client = closing(CLIENTS[name]({ baseUrl: gateway.url + (name === "Codex" ? "/v1" : ""), model }));
    expect(await client.run("Run a command, then write a note.")).toMatchObject({ code: 0 });
    expect(await client.resume("Is that all?")).toMatchObject({ code: 0 });

    const read = async (path: string) => (await gateway.api(`/api/turns${path}`)).json();
    const [, ...later] = (await read("?purpose=turn")).turns.reverse();
    expect(later.map(({ cacheMiss }) => cacheMiss?.cause)).toEqual(["unknown", "unknown", "unknown"]);
    for (const { id } of later) {
      const { difference, attempts } = await read(`/${id}/capture`);
      expect(difference.changes).toEqual([]);
      const marked = attempts[0].request.conversation.filter(
        ({ mark, section, kind }) => /added|stripped/.test(mark) && section === "history" && kind !== "reasoning",
      );
      expect(marked.map(({ mark, text }) => `${mark} ${text.slice(0, 80)}`)).toEqual([]);
    }
  },
);
