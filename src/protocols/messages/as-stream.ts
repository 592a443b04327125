import type { Frame } from "../../conversation/events.ts";
import type { Json } from "../../wire/json.ts";
import { patchJson, type WritableObject, writeJson } from "../../wire/json-write.ts";

const ENDING = ["stop_reason", "stop_sequence", "safeguard_results"];

const frame = (type: string, fields: WritableObject = {}): Frame => ({
  event: type,
  data: String(writeJson({ type, ...fields })),
});

export function asStream(message: Json): Frame[] {
  const content = message.get("content");
  if (content === undefined) return [{ data: String(message) }];
  const ending = Object.fromEntries(ENDING.map((name) => [name, message.get(name)]));
  return [
    frame("message_start", {
      message: patchJson(message, { content: [], stop_reason: null, safeguard_results: undefined }),
    }),
    ...content.list().flatMap(blockFrames),
    frame("message_delta", { delta: ending, usage: message.get("usage") }),
    frame("message_stop"),
  ];
}

/** Claude Code takes what these blocks hold from their deltas alone. */
function blockFrames(block: Json, index: number): Frame[] {
  const streamed = (emptied: WritableObject, ...deltas: WritableObject[]) => [
    frame("content_block_start", { index, content_block: patchJson(block, emptied) }),
    ...deltas.map((delta) => frame("content_block_delta", { index, delta })),
    frame("content_block_stop", { index }),
  ];
  switch (block.get("type")?.string()) {
    case "text":
      return streamed({ text: "" }, { type: "text_delta", text: block.get("text") });
    case "thinking":
      return streamed(
        { thinking: "", signature: "" },
        { type: "thinking_delta", thinking: block.get("thinking") },
        { type: "signature_delta", signature: block.get("signature") ?? "" },
      );
    case "tool_use":
      return streamed({ input: {} }, { type: "input_json_delta", partial_json: String(block.get("input") ?? "{}") });
    default:
      return streamed({});
  }
}
