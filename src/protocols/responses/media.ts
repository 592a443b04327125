import type { MediaSource } from "../../conversation/items.ts";
import { EncodedText, RawJson, type Text } from "../../conversation/text.ts";

const DATA_URL = /^data:([^;,]*)[^,]*;base64,/;

export function sourceOfUrl(url: Text): MediaSource {
  const text = String(url);
  const match = DATA_URL.exec(text);
  if (match === null) return { type: "url", url: text };
  const data = new EncodedText(RawJson.of(JSON.stringify(text.slice(match[0].length))));
  return { type: "base64", mediaType: match[1] || "application/octet-stream", data };
}

export function dataUrl(mediaType: string, data: Text): Text {
  return new EncodedText(RawJson.of(JSON.stringify(`data:${mediaType};base64,${data}`)));
}
