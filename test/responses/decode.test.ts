import { describe, expect, test } from "vitest";
import { decode } from "./codec.ts";

describe("tools", () => {
  test("are found at the top, in the history and in a search's result", () => {
    const namespace = (name, tools, description = "") => ({ type: "namespace", name, description, tools });
    const { request } = decode({
      tools: [{ type: "tool_search", execution: "client" }, { type: "web_search" }, { type: "image_generation" }],
      input: [
        {
          type: "additional_tools",
          role: "developer",
          tools: [namespace("functions", [{ type: "custom", name: "exec" }])],
        },
        { type: "tool_search_call", call_id: "c1", execution: "client", arguments: { query: "db" } },
        {
          type: "tool_search_output",
          call_id: "c1",
          tools: [
            namespace(
              "db",
              [{ type: "function", name: "query", description: "Runs SQL.", defer_loading: true }],
              "Be careful.",
            ),
          ],
        },
      ],
    });
    expect(request.tools.map((tool) => tool.kind)).toEqual(["tool_search", "web_search", "hosted"]);
    expect(request.items).toMatchObject([
      { type: "tools", tools: [{ kind: "custom", name: "exec", namespace: undefined }] },
      { type: "tool_call", kind: "tool_search", input: '{"query":"db"}' },
      { tools: [{ name: "query", namespace: "db", deferred: true, description: "Be careful.\n\nRuns SQL." }] },
    ]);
  });
});

describe("items", () => {
  test("a sub-agent's task is a sealed part, and text that looks like a blob is still text", () => {
    const content = [
      { type: "input_text", text: "gAAAAABlooksLikeCiphertext" },
      { type: "encrypted_content", encrypted_content: "task" },
    ];
    expect(decode({ input: [{ type: "agent_message", content }] }).request.items).toMatchObject([
      { role: "user", parts: [{ type: "text" }, { type: "sealed", seal: "task" }] },
    ]);
  });

  test("what a client update adds stays unknown, and fails nothing", () => {
    const client = decode({
      reasoning: { effort: "heroic" },
      novelty: 1,
      input: [{ type: "hologram" }, { role: "user", content: [{ type: "input_smell" }], extra: true }],
    });
    expect(client.untranslated).toEqual(["novelty"]);
    expect(client.request.items).toMatchObject([
      { type: "unknown", name: "hologram" },
      { parts: [{ type: "unknown" }] },
    ]);
  });

  test("a trigger asks for a compaction and is not part of the history", () => {
    const client = decode({ input: [{ role: "user", content: "a" }, { type: "compaction_trigger" }] });
    expect([client.request.compaction, client.hints.purpose, client.request.items.length]).toEqual([
      "trigger",
      "compaction",
      1,
    ]);
  });
});

test.each([
  [{ model: 1 }, "model"],
  [{ input: 1 }, "input"],
  [{ input: null }, "input"],
  [{ input: [null] }, "input[0]"],
  [{ input: [{ role: "robot", content: "a" }] }, "input[0].role"],
  [{ input: [{ role: "user", content: [{ type: "input_text", text: 1 }] }] }, "input[0].content[0].text"],
  [{ input: [{ type: "reasoning", encrypted_content: {} }] }, "input[0].encrypted_content"],
  [{ input: [{ type: "function_call_output", output: "a" }] }, "input[0].call_id"],
  [{ input: [{ type: "compaction_trigger" }, { role: "user", content: "a" }] }, "input[0]"],
  [{ tools: [{ type: "function" }] }, "tools[0].name"],
  [{ stream: "yes" }, "stream"],
  [{ max_output_tokens: -1 }, "max_output_tokens"],
  [{ background: true }, "background"],
  [{ previous_response_id: "resp_1" }, "previous_response_id"],
])("%j is refused by naming %s", (body, param) => {
  expect(() => decode(body)).toThrow(
    expect.objectContaining({ failure: expect.objectContaining({ kind: "invalid_request", param }) }),
  );
});

describe("the thread", () => {
  const codex = (fields) => ({ client_metadata: { "x-codex-turn-metadata": JSON.stringify(fields) } });

  test.each([
    [
      "a main turn",
      codex({ session_id: "s", thread_id: "s", turn_id: "t" }),
      {},
      { thread: "s", run: "t", purpose: "turn" },
    ],
    ["a fork", codex({ session_id: "s", thread_id: "f" }), {}, { thread: "f", agent: undefined }],
    ["a sub-agent", codex({ session_id: "s", thread_id: "a", parent_thread_id: "s" }), {}, { thread: "s", agent: "a" }],
    ["a compaction", codex({ thread_id: "s", request_kind: "compaction" }), {}, { purpose: "compaction" }],
    [
      "a title",
      codex({ thread_id: "t", request_kind: "turn", thread_source: "thread_title" }),
      {},
      { purpose: "side" },
    ],
    ["a helper with its parent's id", {}, { "thread-id": "s", "x-openai-subagent": "guardian" }, { purpose: "side" }],
    ["a frame on an older socket", codex({ thread_id: "new" }), { "thread-id": "old" }, { thread: "new" }],
    ["opencode", {}, { "x-session-id": "o" }, { thread: "o" }],
    ["a shared cache key", { prompt_cache_key: "app" }, {}, { thread: undefined }],
    ["metadata that is not JSON", {}, { "x-codex-turn-metadata": "{", session_id: "p" }, { thread: "p" }],
  ])("of %s", (_, body, headers, hints) => {
    expect(decode(body, headers).hints).toMatchObject(hints);
  });

  test("works in the repository that Codex names, else in its working directory", () => {
    const input = [{ role: "user", content: "<environment_context>\n  <cwd>/repo/src</cwd>" }];
    expect(decode({ input }).hints.workingDirectory).toBe("/repo/src");
    expect(decode({ input, ...codex({ workspaces: { "/repo": {} } }) }).hints.workingDirectory).toBe("/repo");
  });
});
