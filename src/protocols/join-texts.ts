import { EncodedText, RawJson, type Text } from "../conversation/text.ts";

/** Joins texts without decoding those that are still in their JSON form. */
export function joinTexts(texts: readonly Text[], separator: string): Text {
  if (texts.length <= 1) return texts[0] ?? "";
  if (texts.every((text) => typeof text === "string")) return texts.join(separator);
  const between = unquoted(separator);
  const pieces = texts.flatMap((text, at) => (at === 0 ? [unquoted(text)] : [between, unquoted(text)]));
  return new EncodedText(new RawJson(Buffer.concat([QUOTE, ...pieces, QUOTE])));
}

const QUOTE = Buffer.from('"');

function unquoted(text: Text): Buffer {
  const { bytes, start, end } = typeof text === "string" ? RawJson.of(JSON.stringify(text)) : text.json;
  return bytes.subarray(start + 1, end - 1);
}
