import type { MediaSource } from "../conversation/items.ts";
import { EncodedText, RawJson, type Text } from "../conversation/text.ts";
import type { Json } from "../wire/json.ts";
import { joinTexts } from "./join-texts.ts";

const HEAD = /^data:([^;,"]*)(?:;[^,"]*)?;base64,/i;
const LONGEST_HEAD = 512;

/** OpenAI's protocols hold inline media as a `data:` URL. Its payload is never decoded, as it may be megabytes. */
export function decodeMediaUrl(url: Json): MediaSource {
  const text = url.text();
  if (typeof text !== "string") {
    const { bytes, start, end } = text.json;
    const head = HEAD.exec(bytes.toString("latin1", start + 1, Math.min(end, start + LONGEST_HEAD)));
    if (head !== null && !head[0].includes("\\")) {
      const quoted = Buffer.from(bytes.subarray(start + head[0].length, end));
      quoted.write('"');
      return { type: "base64", mediaType: head[1] ?? "", data: new EncodedText(new RawJson(quoted)) };
    }
  }
  const decoded = String(text);
  const head = HEAD.exec(decoded);
  if (head === null) return { type: "url", url: decoded };
  return { type: "base64", mediaType: head[1] ?? "", data: decoded.slice(head[0].length) };
}

/** A file's `file_data`, which may also be bare base64. Only PDFs are taken in that form. */
export function decodeFileData(data: Json): MediaSource {
  const source = decodeMediaUrl(data);
  if (source.type !== "url" || /^(https?|data):/i.test(source.url)) return source;
  return { type: "base64", mediaType: "application/pdf", data: data.text() };
}

export function encodeMediaUrl(source: Exclude<MediaSource, { type: "file_id" }>): Text {
  return source.type === "url" ? source.url : joinTexts([`data:${source.mediaType};base64,`, source.data], "");
}
