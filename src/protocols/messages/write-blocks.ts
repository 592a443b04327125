import type { OutputItem, Search } from "../../conversation/items.ts";
import type { Text } from "../../conversation/text.ts";
import type { WritableObject } from "../../wire/json-write.ts";
import { inputObject } from "../json-objects.ts";

/** The readable text of an item that streams as one text or thinking block, part by part. */
export function textsOf(item: OutputItem): readonly Text[] {
  if (item.type === "reasoning") return item.text;
  if (item.type === "compaction") return item.summary === undefined ? [] : [item.summary];
  if (item.type !== "message") return [];
  return item.parts.map((part) => (part.type === "text" || part.type === "refusal" ? part.text : ""));
}

/** The blocks of an item that arrives whole. `id` is for a search, and is recognizably ours. */
export function wholeBlocks(item: OutputItem, id: string): WritableObject[] {
  if (item.type === "search") return searchBlocks(item, id);
  if (item.type !== "tool_call") return [];
  return [{ type: "tool_use", id: item.callId, name: item.name, input: inputObject(item.input) }];
}

function searchBlocks({ query, sources }: Search, id: string): WritableObject[] {
  const content = sources.map(({ url, title }) => {
    return { type: "web_search_result", url, title: title ?? url, encrypted_content: "", page_age: null };
  });
  return [
    { type: "server_tool_use", id, name: "web_search", input: { query: query ?? "" } },
    { type: "web_search_tool_result", tool_use_id: id, content },
  ];
}
