import fc from "fast-check";
import { expect, test } from "vitest";
import { digestOf, digestWithoutSpace } from "../../src/continuity/text-digests.ts";
import { EncodedText, RawJson } from "../../src/conversation/text.ts";
import { digest } from "../../src/wire/digest.ts";

const encoded = (...pieces: Buffer[]) =>
  new EncodedText(new RawJson(Buffer.concat([Buffer.from('"'), ...pieces, Buffer.from('"')])));

function expected(text: string) {
  const squeezed = text.replace(/\s/g, "");
  return digest(Uint16Array.from({ length: squeezed.length }, (_, at) => squeezed.charCodeAt(at)));
}

test("a text has the same digests however it is spelled, split or damaged", () => {
  const piece = fc.oneof(
    fc.string({ unit: "binary" }).map((text) => Buffer.from(JSON.stringify(text).slice(1, -1))),
    fc.constantFrom(...String.raw`\/ \b \f \n \r \t \\ \" \u0000 \u00A0 \ud83d \ude00`.split(" ")).map(Buffer.from),
    fc.integer({ min: 0x80, max: 0xff }).map((byte) => Buffer.of(byte)),
  );
  const property = fc.property(fc.array(fc.array(piece, { maxLength: 4 }), { maxLength: 3 }), (parts) => {
    const texts = parts.map((pieces) => encoded(...pieces));
    const strings = texts.map(String);
    expect(texts.map(digestOf)).toEqual(strings.map(digest));
    expect(digestWithoutSpace(texts)).toBe(expected(strings.join("")));
    expect(digestWithoutSpace(strings)).toBe(expected(strings.join("")));
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("white space is exactly what a pattern takes for it", () => {
  const all = Array.from({ length: 0x10000 }, (_, unit) => String.fromCharCode(unit)).join("");
  expect(digestWithoutSpace([all])).toBe(expected(all));
  expect(digestWithoutSpace([new EncodedText(RawJson.of(JSON.stringify(all)))])).toBe(expected(all));
});
