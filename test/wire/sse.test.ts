import fc from "fast-check";
import { expect, test } from "vitest";
import { formatSse, SseReader } from "../../src/wire/sse.ts";
import { splitAt } from "../support/chunks.ts";

const seeded = { seed: 1, numRuns: 1000 };
const piece = fc.constantFrom(
  ...["data", "data:", "data: ", "event", "event:", "event: ", "id: 1", "retry: 5", ":", " ", "x", "{}", "é", "😀"],
  ...["\n", "\n", "\n\n", "\r", "\r\n", "\r\n\r\n", "\u2028", "\ndata: ", "\nevent: "],
);
const streams = fc.tuple(fc.constantFrom("", "\uFEFF"), fc.array(piece, { maxLength: 40, size: "max" }));

test("a stream gives the same events wherever it is split, and with or without a byte-order mark", () => {
  const property = fc.property(streams, fc.array(fc.nat()), ([mark, pieces], cuts) => {
    const bytes = Buffer.from(`${mark}${pieces.join("")}\n`);
    const expected = new SseReader().read(Buffer.from(`${pieces.join("")}\n`));
    const reader = new SseReader();
    expect(splitAt(bytes, cuts).flatMap((chunk) => reader.read(chunk))).toEqual(expected);
  });
  fc.assert(property, { ...seeded, examples: [[["", ["event: a\nevent\ndata: x\n"]], []]] });
});

test("frames that are written read back the same", () => {
  const data = fc.array(fc.string({ unit: "grapheme" })).map((lines) => lines.join("\n"));
  const frames = fc.array(fc.record({ event: fc.constantFrom(undefined, "a.b"), data }));
  const property = fc.property(frames, (written) => {
    expect(new SseReader().read(formatSse(written))).toEqual(written);
  });
  fc.assert(property, { ...seeded, numRuns: 100 });
});

test("a last event without its blank line is handed over when the stream ends", () => {
  const reader = new SseReader();
  expect(reader.read(Buffer.from("data: 1\n\ndata: 2"))).toEqual([{ data: "1" }]);
  expect(reader.finish()).toEqual({ data: "2" });
});
