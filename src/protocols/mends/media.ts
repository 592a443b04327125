import type { Item, Message, Part, ToolResult } from "../../conversation/items.ts";
import { RawJson, type Text } from "../../conversation/text.ts";
import { amended } from "../../memo/amended.ts";

/** How each type's bytes begin, read as Latin-1. */
const SIGNATURES: readonly [string, RegExp][] = [
  ["image/png", /^\x89PNG/],
  ["image/jpeg", /^\xff\xd8\xff/],
  ["image/gif", /^GIF8/],
  ["image/webp", /^RIFF.{4}WEBP/s],
  ["application/pdf", /^%PDF/],
];

/** An error page or a text file that was saved under an image's name. No image format begins so. */
const TEXT = /^(\s*[<{[]|[\s -~]*$)/;

const NOT_MEDIA: Part = { type: "text", text: "[A file was left out here: its bytes are not what its type says.]" };

function headOf(data: Text): string {
  if (typeof data === "string") return Buffer.from(data.slice(0, 32), "base64").toString("latin1");
  const { bytes, start, end } = data.json;
  return headOf(bytes.toString("latin1", start + 1, Math.min(end - 1, start + 49)).replaceAll("\\/", "/"));
}

function relabel(part: Part, inResult: boolean): Part {
  if ((part.type !== "image" && part.type !== "file") || part.source.type !== "base64") return part;
  const { source } = part;
  const head = headOf(source.data);
  const mediaType = SIGNATURES.find(([, signature]) => signature.test(head))?.[0];
  if (mediaType === source.mediaType) return part;
  if (mediaType === undefined) {
    // What a tool read stays in the history for good. What the user attached, the user can take back.
    const claimed = SIGNATURES.some(([type]) => type === source.mediaType);
    return inResult && claimed && TEXT.test(head) ? NOT_MEDIA : part;
  }
  if (!/^image\/|pdf$|octet-stream$|^$/i.test(source.mediaType)) return part;
  return { ...part, type: mediaType === "application/pdf" ? "file" : "image", source: { ...source, mediaType } };
}

/** Agents label a file by its name, and providers check its bytes. */
export function withTrueMedia(item: Message | ToolResult): Item {
  if (item.parts.every((part) => part.type === "text")) return item;
  const parts = item.parts.map((part) => relabel(part, item.type === "tool_result"));
  if (parts.every((part, at) => part === item.parts[at])) return item;
  const { wire } = item;
  const isRelabelled = parts.every((part, at) => part.type === item.parts[at]?.type);
  const json = wire && isRelabelled ? RawJson.of(JSON.stringify(JSON.parse(String(wire.json), relabelled))) : undefined;
  return amended(item, { parts, wire: wire && json && { ...wire, json } });
}

/** In a client's own bytes only the label changes, so that what stands beside it, such as a cache mark, stays. */
function relabelled(_key: string, value: unknown): unknown {
  const typeOf = (data: string) => SIGNATURES.find(([, signature]) => signature.test(headOf(data)))?.[0];
  if (typeof value === "string") {
    const [head, data] = /^data:[^,]*;base64,(?=(.{0,32}))/.exec(value) ?? [];
    const type = data && typeOf(data);
    return head && type ? `data:${type};base64,${value.slice(head.length)}` : value;
  }
  const source = value as { type?: unknown; media_type?: unknown; data?: unknown } | null;
  if (source?.type !== "base64" || typeof source.data !== "string") return value;
  return { ...source, media_type: typeOf(source.data) ?? source.media_type };
}
