import { expect, test } from "vitest";
import { markOf, valueKey } from "../../src/continuity/keys.ts";
import { textMessage } from "../../src/conversation/items.ts";
import { EncodedText, RawJson } from "../../src/conversation/text.ts";
import { digest } from "../../src/wire/digest.ts";

// Taken from the release of store schema 1. If one changes, stored threads lose their ledger entries and splices.
test.each([
  [String.raw`Fix the\n\tlexer. `, "UWT4cS-EKIDyyuMzmPjcw-", "vF9YkJoxamN-xaw77iNHZl"],
  [String.raw`na\u00efve \u2003→\u00a0😀 \"a\/b\"`, "nynwr5DCuciM4AGWu0jqLG", "CsUMdWqgsi8BsXXX8hwWxo"],
  [String.raw`lone \ud83d`, "lpvHZOAV0807WAd1h6Ief_", "FxfWclxBXoiv2LnbF6JWXS"],
  [String.raw`\ufeff\u3000\u200b\u0085 \u2028`, "t32OKlcY_mtxBHuq3_4dct", "BlaDZPiP13ZyVCKgUO4Wiu"],
  ["", "47DEQpj8HBSa-_TImW-5JC", "47DEQpj8HBSa-_TImW-5JC"],
])('the text "%s" has the digests that stores hold', (json, mark, key) => {
  const encoded = new EncodedText(RawJson.of(`"${json}"`));
  for (const text of [encoded, String(encoded)]) {
    expect([markOf(textMessage("user", text)), valueKey(text)]).toEqual([mark, key]);
  }
});

test("a message keeps its mark when a client trims its text or regroups its parts", () => {
  const parts = ["One ", "\ntwo"].map((text) => ({ type: "text", text }) as const);
  expect(markOf({ ...textMessage("user", ""), parts })).toBe(markOf(textMessage("user", " One two\n")));
});

test("a mark leaves out the characters that \\s matches, and no others", () => {
  const everyUnit = Array.from({ length: 0x10000 }, (_, unit) => String.fromCharCode(unit)).join("");
  expect(markOf(textMessage("user", everyUnit))).toBe(digest(Buffer.from(everyUnit.replace(/\s/g, ""), "utf16le")));
});
