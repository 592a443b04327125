import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { textMessage } from "../../src/conversation/items.ts";
import { memoriesOf } from "../../src/memory/capture.ts";

const texts = (item) => memoriesOf(item).map((memory) => memory.text);
const result = (text, more = {}) => ({ type: "tool_result", callId: "c", parts: [{ type: "text", text }], ...more });
const call = (input, more = {}) => ({ type: "tool_call", kind: "function", callId: "c", name: "Bash", input, ...more });

describe("capture", () => {
  it("keeps what the user and the model said, and no instructions or reasoning", () => {
    expect(memoriesOf(textMessage("user", " Use port 8443.\n"))).toEqual([{ role: "user", text: "Use port 8443." }]);
    expect(memoriesOf(textMessage("assistant", "Done."))).toEqual([{ role: "assistant", text: "Done." }]);
    expect(texts(textMessage("system", "Be brief."))).toEqual([]);
    expect(texts(textMessage("developer", "Be brief."))).toEqual([]);
    expect(texts({ type: "reasoning", text: ["Hm."] })).toEqual([]);
  });

  it("drops the blocks that clients add, but not a user's mention of one", () => {
    const user = (text) => texts(textMessage("user", text));
    expect(user("<environment_context>\n  <cwd>/app</cwd>\n</environment_context>")).toEqual([]);
    expect(user("# AGENTS.md instructions for /app\n\n<INSTRUCTIONS>\nUse tabs.\n</INSTRUCTIONS>")).toEqual([]);
    expect(user("<system-reminder>\nIt is Monday.\n</system-reminder>\nFix it.")).toEqual(["Fix it."]);
    expect(texts(result("ok\n\n<system-reminder>\nKeep a list.\n</system-reminder>"))).toEqual(["ok"]);
    expect(user("<system-reminder> is what?")).toEqual(["<system-reminder> is what?"]);
  });

  it("reads a call the same however its JSON is spaced, with its strings unescaped", () => {
    const expected = ['Bash\ncommand="cd app\nmake"\nenv={"CI":1}'];
    expect(texts(call('{"command":"cd app\\nmake","env":{"CI":1}}'))).toEqual(expected);
    expect(texts(call('{ "command": "cd app\\nmake", "env": { "CI": 1 } }'))).toEqual(expected);
  });

  it("keeps free text and broken JSON as they are", () => {
    expect(texts(call("*** Begin Patch", { kind: "custom" }))).toEqual(["Bash\n*** Begin Patch"]);
    expect(texts(call('{"command": "ma'))).toEqual(['Bash\n{"command": "ma']);
  });

  it("remembers steering, but not recall's own calls and results", () => {
    expect(texts({ ...textMessage("user", "Stop."), spliced: true })).toEqual(["Stop."]);
    expect(texts(call("{}", { spliced: true }))).toEqual([]);
    expect(texts(result("old", { spliced: true }))).toEqual([]);
  });

  it("redacts arguments, and a secret that lies across a cut", () => {
    expect(texts(call('{"password":"correct horse"}'))).toEqual(['Bash\npassword="[redacted]"']);
    expect(texts(result(`${"=".repeat(3990)}sk-${"k".repeat(40)}`)).join("")).toBe(`${"=".repeat(3990)}[redacted]`);
  });

  it("cuts long output into well-formed pieces that add up to it", () => {
    const run = fc.tuple(fc.constantFrom("word ", "a line\n", "x", "😀", "中文。"), fc.nat(3000));
    fc.assert(
      fc.property(fc.array(run, { maxLength: 5 }), (runs) => {
        const text = runs.map(([unit, count]) => unit.repeat(count)).join("");
        const pieces = texts(result(text));
        expect(pieces.join("")).toBe(text.trim());
        expect(pieces.every((piece) => piece.length <= 4000 && piece.isWellFormed())).toBe(true);
      }),
      { seed: 6, numRuns: 50 },
    );
  });
});

it("colour codes hide neither a word nor a secret", () => {
  const text = `\x1b[1;31mFAIL\x1b[0m with \x1b[32mghp_${"a1".repeat(15)}\x1b[0m`;
  expect(memoriesOf({ type: "tool_result", callId: "c", parts: [{ type: "text", text }] })).toEqual([
    { role: "tool_result", text: "FAIL with [redacted]" },
  ]);
});
