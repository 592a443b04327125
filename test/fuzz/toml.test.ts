import fc from "fast-check";
import { expect, test } from "vitest";
import { type Document, isSame, type Setting, withSettings } from "../../src/cli/agents/settings.ts";
import { editToml, parseToml } from "../../src/cli/agents/toml-edit.ts";
import { runs } from "./fuzzing.ts";

const value = fc.constantFrom(
  ...[
    '"a # b"',
    "'c:\\d'",
    "1_000",
    "9007199254740993",
    "1.5",
    "true",
    "1979-05-27T07:32:00Z",
    '"é = [x]"',
    "{ k = 1 }",
  ],
  ...['"""\n[model_providers.throughline]\nmodel = 1\n"""', "'''\n# no comment\n'''", "[\n  1, # one\n  [2],\n]", "[]"],
);
const key = fc.constantFrom(
  "model",
  '"model"',
  "'openai_base_url'",
  "other",
  '"a.b"',
  '"a=b"',
  "x.y",
  "features.search",
);
const inline = fc.constantFrom(
  'model_providers = { mine = { name = "m" } }',
  "features = { search = true, n = 9007199254740993, d = 1979-05-27 }",
  'model_providers.mine.name = "m"',
);
const pair = fc.oneof(
  { weight: 6, arbitrary: fc.tuple(key, fc.constantFrom("=", " = ", "\t=  "), value).map((parts) => parts.join("")) },
  { weight: 1, arbitrary: inline },
);
const header = fc.constantFrom(
  ...["[features]", "[model_providers]", "[model_providers.mine]", "[ model_providers . 'throughline' ]"],
  ...["[model_providers.throughline.http_headers]", '[projects."/a/b.c"]', "[[hooks]]", "[profiles.p]"],
);
const line = fc.tuple(
  fc.constantFrom("", "  "),
  fc.oneof(pair, pair, header, fc.constantFrom("", "# model = 1", "#:schema x")),
  fc.constantFrom("", " # note"),
);
const files = fc
  .tuple(fc.array(line, { maxLength: 8 }), fc.constantFrom("\n", "\r\n"), fc.boolean())
  .map(([lines, eol, isEnded]) =>
    (lines.map((parts) => parts.join("")).join("\n") + (isEnded ? "\n" : "")).replaceAll("\n", eol),
  );

const text = fc.oneof(fc.string({ unit: "binary", maxLength: 4 }), fc.constantFrom("\x7f", 'a"#\\\n'));
const settings = fc.array(
  fc.oneof(
    fc.record({
      path: fc.constantFrom(["model"], ["openai_base_url"], ["features", "search"]),
      value: fc.option(text, { nil: undefined }),
    }),
    fc.record({
      path: fc.constant(["model_providers", "throughline"]),
      value: fc.option(fc.record({ name: text, http_headers: fc.record({ "x-a": text }) }), { nil: undefined }),
    }),
  ),
  { minLength: 1, maxLength: 3 },
);

test("any valid file takes our settings, and keeps its other values and its comments", () => {
  const property = fc.property(files, settings, (source, changes) => {
    let document: Document;
    try {
      document = parseToml(source);
    } catch {
      return fc.pre(false);
    }
    const wanted = withSettings(document, changes as Setting[]);
    const edited = editToml(source, wanted);
    expect(isSame(parseToml(edited), wanted), edited).toBe(true);
    const comments = (toml: string) => toml.match(/^ *(# model = 1|#:schema x)/gm)?.length ?? 0;
    expect(comments(edited), edited).toBe(comments(source));
  });
  fc.assert(property, runs(1_000));
});
