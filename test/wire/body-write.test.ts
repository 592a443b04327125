import fc from "fast-check";
import { expect, test } from "vitest";
import { RawJson } from "../../src/conversation/text.ts";
import { writeBody } from "../../src/wire/body-write.ts";

test("a body in pieces has the bytes and the length of the whole, whatever was sent before", () => {
  const entries = Array.from({ length: 300 }, (_, n) => (n % 7 ? { n, text: "é".repeat(n % 5) } : n));
  const change = fc.record({ length: fc.nat(300), at: fc.nat(300), remove: fc.nat(2), add: fc.nat(2) });
  fc.assert(
    fc.property(fc.array(change), (changes) => {
      for (const { length, at, remove, add } of changes) {
        const input = entries
          .slice(0, length)
          .toSpliced(at, remove, ...Array.from({ length: add }, () => ({ n: -1, text: "" })));
        const body = writeBody({ model: "m", input, tools: RawJson.of("[1]") });
        const bytes = Buffer.isBuffer(body) ? body : Buffer.concat([...body]);
        expect([bytes.toString(), bytes.length]).toEqual([
          JSON.stringify({ model: "m", input, tools: [1] }),
          body.length,
        ]);
      }
    }),
    { seed: 9, numRuns: 30 },
  );
});
