import fc from "fast-check";
import { expect, test } from "vitest";
import { FailureError } from "../../src/conversation/failure.ts";
import { parseBody } from "../../src/wire/body.ts";
import type { Json } from "../../src/wire/json.ts";
import { SseReader } from "../../src/wire/sse.ts";
import { splitAt } from "../support/chunks.ts";
import { damage, damaged, runs } from "./fuzzing.ts";

/** Through the scanner's own notes, where `value()` would only ask `JSON.parse` again. */
function walk(json: Json): unknown {
  if (json.kind === "array") return json.list().map(walk);
  if (json.kind !== "object") return json.kind === "null" ? null : json[json.kind]();
  return Object.fromEntries([...json.members()].map(([key, member]) => [key, walk(member)]));
}

function expected(bytes: Buffer): unknown {
  try {
    const value = JSON.parse(bytes.toString());
    return value?.constructor === Object ? value : "refused";
  } catch {
    return "refused";
  }
}

test("a damaged body reads as JSON.parse reads it, also against the whole one that came before it", () => {
  const value = fc.jsonValue({ maxDepth: 2, stringUnit: "binary" });
  const bodies = fc.record({ model: value, input: fc.array(value, { maxLength: 4 }), tools: value });
  const pieces = damage(
    ...'{}[],:"\\-+.0e \n',
    "\\u",
    "\\ud800",
    "null",
    '"input":[1],',
    '"in\\u0070ut":2,',
    '"__proto__":{},',
  );
  const property = fc.property(bodies, pieces, fc.boolean(), (whole, places, isKnown) => {
    const text = JSON.stringify(whole);
    const bytes = damaged(text, places);
    let found: unknown = "refused";
    try {
      const { members, history } = parseBody(
        bytes,
        "input",
        isKnown ? parseBody(Buffer.from(text), "input") : undefined,
      );
      const read = [...members].map(([key, member]) => [key, walk(member)]);
      found = Object.fromEntries(history ? [...read, ["input", history.map(walk)]] : read);
    } catch (error) {
      expect(error).toBeInstanceOf(FailureError);
    }
    expect(found).toEqual(expected(bytes));
  });
  fc.assert(property, runs(2_000));
});

/** https://html.spec.whatwg.org/multipage/server-sent-events.html#event-stream-interpretation, on a whole text. */
function eventsOf(text: string) {
  const frames: { event?: string; data: string }[] = [];
  let [event, data] = ["", [] as string[]];
  for (const line of text.split(/\r\n|\r|\n/)) {
    const [, field, value = ""] = /^([^:]*)(?:: ?(.*))?$/s.exec(line)!;
    if (field === "event") event = value;
    if (field === "data") data.push(value);
    if (line !== "") continue;
    if (data.length > 0) frames.push({ event: event || undefined, data: data.join("\n") });
    [event, data] = ["", []];
  }
  return frames;
}

test("a damaged event stream, split anywhere, gives the events that the standard prescribes", () => {
  const frame = fc.tuple(fc.constantFrom("", "event: a.b\n", ": ping\n", "id: 1\n"), fc.string({ unit: "grapheme" }));
  const pieces = damage("\r", "\n", "\r\n", ":", " ", "\ndata", "\nevent", "\u2028", "\0");
  const property = fc.property(
    fc.array(frame),
    fc.constantFrom("\n", "\r\n", "\r"),
    pieces,
    fc.array(fc.nat()),
    (frames, eol, places, cuts) => {
      const text = frames.map(([before, data]) => `${before}data: ${data}\n\n`.replaceAll("\n", eol)).join("");
      const bytes = damaged(text, places);
      const reader = new SseReader();
      const read = splitAt(bytes, cuts).flatMap((chunk) => reader.read(chunk));
      const last = reader.finish();
      expect(last ? [...read, last] : read).toEqual(eventsOf(`${new TextDecoder().decode(bytes)}\n\n`));
    },
  );
  fc.assert(property, runs(2_000));
});
