import type { Part } from "../../conversation/items.ts";
import type { Text } from "../../conversation/text.ts";
import { joinedMap } from "../../memo/lists.ts";
import type { WritableObject } from "../../wire/json-write.ts";
import { encodeMediaUrl } from "../data-url.ts";
import { joinTexts } from "../join-texts.ts";

export function isMedia(part: Part): boolean {
  return part.type === "image" || part.type === "file";
}

export function textsOf(parts: readonly Part[]): Text[] {
  return joinedMap(parts, (part) => (part.type === "text" || part.type === "refusal" ? [part.text] : []));
}

/** One string wherever that will do, since text-only servers refuse an array of parts. */
export function encodeContent(parts: readonly Part[]): Text | WritableObject[] {
  return parts.some(isMedia) ? parts.flatMap(encodePart) : joinTexts(textsOf(parts), "\n\n");
}

export function encodePart(part: Part): WritableObject[] {
  switch (part.type) {
    case "text":
    case "refusal":
      return part.text.length === 0 ? [] : [{ type: "text", text: part.text }];
    case "image": {
      if (part.source.type === "file_id") return [{ type: "text", text: "[An uploaded image could not be sent.]" }];
      const detail = part.detail === "original" ? "high" : part.detail;
      return [{ type: "image_url", image_url: { url: encodeMediaUrl(part.source), detail } }];
    }
    case "file": {
      if (part.source.type === "file_id") return [{ type: "file", file: { file_id: part.source.id } }];
      const filename = part.filename ?? "document.pdf";
      return [{ type: "file", file: { filename, file_data: encodeMediaUrl(part.source) } }];
    }
    default:
      return [];
  }
}

export function lossesIn(parts: readonly Part[], takesMedia: boolean): string[] {
  return parts.flatMap((part) => {
    if (part.type === "text" || part.type === "refusal") return [];
    if (part.type === "image" && part.source.type === "file_id") return "part:image";
    return takesMedia && isMedia(part) ? [] : `part:${part.type === "unknown" ? part.name : part.type}`;
  });
}
