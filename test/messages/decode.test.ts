import { describe, expect, test } from "vitest";
import { messagesClient } from "../../src/protocols/messages/client.ts";
import { parseBody } from "../../src/wire/body.ts";

const parse = (body, earlier?) =>
  parseBody(
    Buffer.from(JSON.stringify({ model: "m", max_tokens: 100, messages: [user("Hi")], ...body })),
    "messages",
    earlier,
  );
const decode = (body, headers = {}) => messagesClient.decode(parse(body), headers);
const user = (content) => ({ role: "user", content });
const text = (text, more = {}) => ({ type: "text", text, ...more });
const tools = [{ name: "Bash", input_schema: { type: "object" } }];
const session = { "x-claude-code-session-id": "s1" };

describe("a bad request names the field at fault", () => {
  test.each([
    ["model", { model: 4 }],
    ["messages", { messages: "Hi" }],
    ["messages", { messages: [] }],
    ["messages", { messages: undefined }],
    ["messages[0]", { messages: ["Hi"] }],
    ["messages[0].role", { messages: [{ role: "tool", content: "x" }] }],
    ["messages[0].content", { messages: [{ role: "user" }] }],
    ["messages[0].content", { messages: [user(7)] }],
    ["messages[0].content[0]", { messages: [user(["Hi"])] }],
    ["messages[0].content[0].text", { messages: [user([{ type: "text" }])] }],
    ["messages[0].content[0].tool_use_id", { messages: [user([{ type: "tool_result" }])] }],
    [
      "messages[0].content[0].source.data",
      { messages: [user([{ type: "image", source: { type: "base64", media_type: "image/png" } }])] },
    ],
    [
      "messages[0].content[0].input",
      { messages: [{ role: "assistant", content: [{ type: "tool_use", id: "a", name: "b", input: "{}" }] }] },
    ],
    ["system", { system: 3 }],
    ["max_tokens", { max_tokens: -1 }],
    ["max_tokens", { max_tokens: 1.5 }],
    ["stream", { stream: "yes" }],
    ["tools[0].input_schema", { tools: [{ name: "a" }] }],
    ["tool_choice", { tool_choice: "auto" }],
    ["tool_choice.name", { tool_choice: { type: "tool" } }],
    ["thinking.budget_tokens", { thinking: { type: "enabled" } }],
  ])("%s in %j", (param, body) => {
    expect(() => decode(body)).toThrow(expect.objectContaining({ failure: expect.objectContaining({ param }) }));
  });
});

describe("what a request is for", () => {
  const summarize = "Your task is to create a detailed summary of the conversation so far";
  const compact = `CRITICAL: Respond with TEXT ONLY. Do NOT call any tools.\n\n${summarize}`;
  test.each([
    ["turn", "a prompt with tools", { tools }],
    ["side", "a title or a classifier, which has no tools", {}],
    ["side", "a web search", { tools: [{ type: "web_search_20250305", name: "web_search" }] }],
    ["side", "a quota probe", { tools, max_tokens: 1 }],
    ["side", "a suggestion", { tools, messages: [user("[SUGGESTION MODE: Suggest what comes next]")] }],
    [
      "side",
      "a side question",
      {
        tools,
        messages: [user([text("<system-reminder>This is a side question from the user. Answer it."), text("Why?")])],
      },
    ],
    ["compaction", "the summary prompt", { tools, messages: [user(compact), { role: "system", content: "Note" }] }],
    ["turn", "a user who quotes that prompt", { tools, messages: [user(`What does "${summarize}" mean?`)] }],
    [
      "turn",
      "a tool that prints it",
      { tools, messages: [user([{ type: "tool_result", tool_use_id: "a", content: compact }])] },
    ],
  ])("%s: %s", (purpose, _, body) => {
    expect(decode(body, session).hints).toMatchObject({ thread: "s1", purpose });
  });

  test("an SDK's request without tools is a turn, unless it only warms the cache", () => {
    expect(decode({}).hints).toEqual({ purpose: "turn" });
    expect(decode({ max_tokens: 0 }).hints.purpose).toBe("side");
  });

  test("hint headers overrule what the body suggests", () => {
    const headers = { ...session, "x-claude-code-request-class": "subagent", "x-claude-code-agent-id": "a7" };
    expect(decode({}, headers).hints).toMatchObject({ purpose: "turn", thread: "s1", agent: "a7" });
  });

  test("the session is found in the metadata when no header names it", () => {
    expect(decode({ metadata: { user_id: '{"session_id":"s2"}' } }).hints.thread).toBe("s2");
    expect(decode({ metadata: { user_id: "customer-12" } }).hints.thread).toBeUndefined();
  });
});

test.each(["/home/ada/my project", "C:\\Users\\ada\\new", '/srv/"größe"'])(
  "the working directory %s is found",
  (path) => {
    const environment = `# Environment\n - Primary working directory: ${path}\n - Platform: any`;
    const earlier = [user("Summary"), { role: "assistant", content: "Done" }, user("Working directory: /wrong")];
    expect(decode({ system: environment }).hints.workingDirectory).toBe(path);
    expect(decode({ messages: [...earlier, { role: "system", content: environment }] }).hints.workingDirectory).toBe(
      path,
    );
  },
);

test("the latest effort in the history counts, and a budget stands for an effort", () => {
  const messages = [user("Hi"), { role: "system", content: [], output_config: { effort: "max" } }];
  const reasoning = (body) => decode(body).request.settings.reasoning;
  expect(reasoning({ messages, output_config: { effort: "low" } })?.effort).toBe("max");
  expect(reasoning({ thinking: { type: "enabled", budget_tokens: 31_999 } })).toEqual({
    effort: "high",
    budgetTokens: 31_999,
    summary: true,
  });
  expect(reasoning({ thinking: { type: "adaptive", display: "omitted" } })).toEqual({ summary: false });
  expect(reasoning({ thinking: { type: "disabled" } })).toEqual({ effort: "none" });
  expect(reasoning({})).toBeUndefined();
});

test("tools that only Anthropic's search could find are not hidden from other providers", () => {
  const hidden = { name: "deploy", input_schema: {}, defer_loading: true };
  const search = { type: "tool_search_tool_regex_20251119", name: "tool_search_tool_regex" };
  expect(decode({ tools: [hidden] }).request.tools[0]).toMatchObject({ deferred: true });
  expect(decode({ tools: [hidden, search] }).request.tools[0]).toMatchObject({ deferred: undefined });
});

test("a moving breakpoint and a changing billing line cost only the entries that they are on", () => {
  const turn = (count) => ({
    system: [text(`x-anthropic-billing-header: cch=${count};`), text("Be brief.")],
    tools,
    messages: Array.from({ length: count }, (_, at) => ({
      role: at % 2 ? "assistant" : "user",
      content: at === count - 1 ? [text(`entry ${at}`, { cache_control: { type: "ephemeral" } })] : `entry ${at}`,
    })),
  });
  const body = parse(turn(5));
  const [before, after] = [body, parse(turn(7), body)].map((one) => messagesClient.decode(one, {}).request);
  expect(before.items.map((item, at) => item === after.items[at])).toEqual([true, true, true, true, false]);
  expect(after.tools).toBe(before.tools);
  expect([before.system, after.system]).toEqual([["Be brief."], ["Be brief."]]);
});
