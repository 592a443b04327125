import fc from "fast-check";
import { expect, test } from "vitest";
import { FailureError } from "../../src/conversation/failure.ts";
import { EncodedText, RawJson } from "../../src/conversation/text.ts";
import { decodeMediaUrl, encodeMediaUrl } from "../../src/protocols/data-url.ts";
import { joinTexts } from "../../src/protocols/join-texts.ts";
import { parseBody } from "../../src/wire/body.ts";
import { Json } from "../../src/wire/json.ts";
import { patchJson, writeJson } from "../../src/wire/json-write.ts";

const seeded = { seed: 1, numRuns: 300 };
const values = fc.jsonValue({ maxDepth: 4, stringUnit: "binary" }).map((value) => JSON.parse(JSON.stringify(value)));
const keys = fc.oneof(fc.constantFrom("a", "ab", "é", "", '"', "a\\"), fc.string({ unit: "binary", maxLength: 3 }));
const objects = fc.dictionary(keys, values, { maxKeys: 5, noNullPrototype: true });

/** The same value as other serializers write it: indented, or with all but ASCII escaped. */
const spell = (value: unknown, style: number) =>
  [
    JSON.stringify(value),
    ` ${JSON.stringify(value, null, "\t").replaceAll("\n", "\r\n")}\n`,
    JSON.stringify(value).replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`),
  ][style % 3];

function walk(json: Json): unknown {
  if (json.kind === "array") return json.list().map(walk);
  if (json.kind !== "object") return json.kind === "null" ? null : json[json.kind]();
  return Object.fromEntries(
    [...json.members().keys()].map((key) => [key, json.get(key) ? walk(json.need(key)) : null]),
  );
}

function attempt(parse: () => unknown, refusal: new (...args: any[]) => Error) {
  try {
    return { value: parse() };
  } catch (error) {
    expect(error).toBeInstanceOf(refusal);
    return "refused";
  }
}

test("a view reads what JSON.parse reads", () => {
  const property = fc.property(values, fc.nat(), (value, style) => {
    expect(walk(Json.parse(spell(value, style)))).toEqual(value);
  });
  fc.assert(property, seeded);
});

test("the scanner refuses exactly what JSON.parse refuses", () => {
  const tokens = fc.constantFrom(
    ...'{}[],:"\\-+.0 1eEu\t\n\0\x7f',
    "true",
    "nul",
    '"a"',
    '"a":',
    "\\u00e9",
    "\\u0g",
    "",
  );
  const damaged = fc.tuple(values, fc.nat(), tokens, fc.nat(2)).map(([value, at, token, removed]) => {
    const text = JSON.stringify(value);
    return text.slice(0, at % text.length) + token + text.slice((at % text.length) + removed);
  });
  const texts = fc.oneof(
    damaged,
    fc.array(tokens, { maxLength: 6 }).map((some) => some.join("")),
  );
  const property = fc.property(texts, (text) => {
    const bytes = Buffer.from(text);
    expect(attempt(() => walk(Json.parse(bytes)), FailureError)).toEqual(
      attempt(() => JSON.parse(`${bytes}`), SyntaxError),
    );
  });
  fc.assert(property, { ...seeded, numRuns: 3000 });
});

test("of repeated keys the last counts, however they are spelled", () => {
  expect(Json.parse('{"ab":1,"a\\u0062":2,"a":3,"abc":4}').need("ab").number()).toBe(2);
});

test("the writer gives what JSON.stringify gives, whichever parts are still bytes", () => {
  const property = fc.property(values, fc.infiniteStream(fc.boolean()), (value, coins) => {
    const mix = (part: any) => {
      if (coins.next().value) return RawJson.of(JSON.stringify(part));
      if (typeof part !== "object" || part === null) return part;
      return Array.isArray(part)
        ? part.map(mix)
        : Object.fromEntries(Object.entries(part).map(([k, v]) => [k, mix(v)]));
    };
    expect(writeJson(mix(value)).toString()).toBe(JSON.stringify(value));
  });
  fc.assert(property, seeded);
});

test("a patch changes the named members and no others", () => {
  const property = fc.property(objects, objects, keys, fc.nat(), (object, changes, removed, style) => {
    const patched = patchJson(RawJson.of(spell(object, style)), { ...changes, [removed]: undefined });
    expect(JSON.parse(patched.toString())).toEqual({ ...object, ...changes, [removed]: undefined });
  });
  fc.assert(property, seeded);
  expect(`${patchJson(RawJson.of('{"z":9007199254740993,"1":1.0}'), { a: 1 })}`).toBe(
    '{"z":9007199254740993,"1":1.0,"a":1}',
  );
});

test("a body reads the same whatever body came before it, and reuses what did not change", () => {
  const entries = fc.array(fc.oneof(fc.constantFrom(1, 10, 1.5, true, "a", "ab", [], [1], {}), values), {
    maxLength: 5,
  });
  const property = fc.property(entries, entries, entries, objects, (shared, before, after, members) => {
    const bytesOf = (tail: unknown[]) =>
      Buffer.from(JSON.stringify({ ...members, n: tail[0], input: [...shared, ...tail] }));
    const earlier = parseBody(bytesOf(before), "input");
    const body = parseBody(bytesOf(after), "input", earlier);
    const read = {
      ...Object.fromEntries([...body.members].map(([key, json]) => [key, walk(json)])),
      input: body.history!.map(walk),
    };
    expect(read).toEqual(JSON.parse(`${bytesOf(after)}`));
    shared.forEach((entry, at) => {
      if (typeof entry !== "number") expect(body.history![at]).toBe(earlier.history![at]);
    });
  });
  fc.assert(property, seeded);
});

test("texts join the same whether or not they are still encoded", () => {
  const property = fc.property(fc.array(fc.tuple(fc.string({ unit: "binary" }), fc.boolean())), (texts) => {
    const mixed = texts.map(([text, encoded]) => (encoded ? new EncodedText(RawJson.of(JSON.stringify(text))) : text));
    expect(String(joinTexts(mixed, '\n"'))).toBe(texts.map(([text]) => text).join('\n"'));
  });
  fc.assert(property, seeded);
});

test("a data URL comes apart and back together, also where its slashes are escaped", () => {
  const property = fc.property(fc.base64String({ maxLength: 300, size: "max" }), fc.boolean(), (data, escapes) => {
    const url = `data:image/png;base64,${data}`;
    const source: any = decodeMediaUrl(Json.parse(JSON.stringify(url).replaceAll("/", escapes ? "\\/" : "/")));
    expect([source.mediaType, String(source.data), String(encodeMediaUrl(source))]).toEqual(["image/png", data, url]);
  });
  fc.assert(property, seeded);
});

test("every byte at every place in a string is taken as JSON.parse takes it", () => {
  const disagreements = [];
  const read = (parse: () => unknown) => {
    try {
      return parse();
    } catch {
      return undefined;
    }
  };
  for (let byte = 0; byte < 256; byte++) {
    for (let at = 1; at < 20; at++) {
      const bytes = Buffer.from('"n!#]n é]!#nnn]!#nn"').fill(byte, at, at + 1);
      if (read(() => Json.parse(bytes).size) !== read(() => JSON.parse(`${bytes}`) && bytes.length))
        disagreements.push([byte, at]);
    }
  }
  expect(disagreements).toEqual([]);
});

test.each([
  ["bytes", { text: "x".repeat(70_000), last: 1 }],
  ["values", { list: Array(25_000).fill(0), last: 1 }],
])("an entry with very many %s is read to its end", (_, entry) => {
  const { history } = parseBody(Buffer.from(JSON.stringify({ input: [entry, entry] })), "input");
  expect(history!.map((json) => json.need("last").number())).toEqual([1, 1]);
});

test("a string of many megabytes is written whole", () => {
  for (const text of ["x".repeat(8e6), `${"x".repeat(8e6)}é\n`]) {
    expect(writeJson({ text }).toString() === JSON.stringify({ text })).toBe(true);
  }
});
