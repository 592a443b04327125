import { expect, test } from "vitest";
import { RawJson } from "../../src/conversation/text.ts";
import { withFittingArguments } from "../../src/protocols/mends/arguments.ts";

const properties = {
  command: { type: "string" },
  file_path: { type: "string" },
  count: { type: "integer" },
  ratio: { type: "number" },
  all: { type: "boolean" },
  tags: { type: "array", items: { type: "string" } },
  mode: { type: "string", enum: ["read", "write"] },
  range: { $ref: "#/$defs/range" },
  either: { type: ["string", "integer"] },
};
const $defs = { range: { anyOf: [{ type: "object", properties: { from: { type: "integer" } } }, { type: "null" }] } };
const schema = RawJson.of(JSON.stringify({ type: "object", properties, $defs, required: ["command", "file_path"] }));
const request: any = { items: [], tools: [{ kind: "function", name: "Edit", schema }] };
const callOf = (input: string, name = "Edit") =>
  ({ type: "tool_call", kind: "function", callId: "a", name, input }) as const;

test.each([
  ["null", "{}"],
  ['{"ratio":5000.0}', '{"ratio":5000}'],
  ['{"count":5000.0,"ratio":1.50,"big":9007199254740993}', '{"count":5000,"ratio":1.50,"big":9007199254740993}'],
  ['{"count":"12","all":"True","command":7}', '{"count":12,"all":true,"command":"7"}'],
  ['{"tags":"[\\"a\\",\\"b\\"]","range":"{\\"from\\":2.0}"}', '{"tags":["a","b"],"range":{"from":2}}'],
  ['{"tags":"a","mode":"READ","count":null,"range":null}', '{"tags":["a"],"mode":"read","range":null}'],
  ['{"cmd":"ls","path":"a"}', '{"command":"ls","file_path":"a"}'],
  ['"{\\"filePath\\":\\"a\\"}"', '{"file_path":"a"}'],
])("%s has one reading, %s", (given, meant) => {
  expect(withFittingArguments(callOf(given), request).input).toBe(meant);
});

test.each([
  '{ "count": 3, "either": "3", "command": "null" }',
  '{"count":2.5,"tags":"a b","command":{"a":1},"file_path":null}',
  '{"description":"rm -rf","file_path":"a"}',
  '{"path":"a","file_path":"b"}',
  '{"path":"a","f_path":"b","filepaths":"c"}',
  '{"command":"l',
])("%s is right, or has several readings, and stays as it is", (given) => {
  const call = callOf(given);
  expect(withFittingArguments(call, request)).toBe(call);
});

test("a tool's name is mended only in its spelling", () => {
  expect(["edit", "editor"].map((name) => withFittingArguments(callOf("{}", name), request).name)).toEqual([
    "Edit",
    "editor",
  ]);
});
