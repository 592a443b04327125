import { homedir } from "node:os";
import { join } from "node:path";
import type { Item } from "../../conversation/items.ts";
import { asFields, asString, type Fields } from "../../wire/unknown.ts";
import { type TranscriptFormat, textParts } from "./format.ts";

/** A rollout file opens with `session_meta`, and each `response_item` in it is an item of the Responses API. */
export const codex: TranscriptFormat = {
  folders: (env) =>
    ["sessions", "archived_sessions"].map((name) => join(env.CODEX_HOME || join(homedir(), ".codex"), name)),

  reader: () => (line) => {
    const payload = asFields(line.payload) ?? {};
    if (line.type === "response_item") return { items: itemsOf(payload) };
    if (line.type !== "session_meta") return { items: [] };
    const id = asString(payload.id);
    const thread = asString(payload.session_id) ?? id;
    return {
      origin: { thread, agent: id === thread ? undefined : id, workingDirectory: asString(payload.cwd) },
      items: [],
    };
  },
};

function itemsOf(item: Fields): Item[] {
  const call = { type: "tool_call", callId: asString(item.call_id) ?? "", name: asString(item.name) ?? "" } as const;
  switch (item.type) {
    case "message":
      if (item.role !== "user" && item.role !== "assistant") return [];
      return [{ type: "message", role: item.role, parts: textParts(item.content) }];
    case "function_call":
      return [{ ...call, kind: "function", input: asString(item.arguments) ?? "" }];
    case "custom_tool_call":
      return [{ ...call, kind: "custom", input: asString(item.input) ?? "" }];
    case "function_call_output":
    case "custom_tool_call_output":
      return [{ type: "tool_result", callId: call.callId, parts: textParts(item.output) }];
    default:
      return [];
  }
}
