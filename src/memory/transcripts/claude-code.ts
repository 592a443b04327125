import { homedir } from "node:os";
import { join } from "node:path";
import type { Item } from "../../conversation/items.ts";
import { asFields, asList, asString, type Fields } from "../../wire/unknown.ts";
import { type TranscriptFormat, textParts } from "./format.ts";

/** Each `user` or `assistant` line holds a message of the Messages API. A sub-agent has a file of its own. */
export const claudeCode: TranscriptFormat = {
  folders: (env) => [join(env.CLAUDE_CONFIG_DIR || join(homedir(), ".claude"), "projects")],

  read(line) {
    const role = line.type;
    if (role !== "user" && role !== "assistant") return { items: [] };
    const origin = {
      thread: asString(line.sessionId),
      agent: asString(line.agentId),
      workingDirectory: asString(line.cwd),
    };
    // Claude Code wrote these itself.
    if (line.isMeta || line.isApiErrorMessage) return { origin, items: [] };
    const content = asFields(line.message)?.content;
    const blocks = typeof content === "string" ? [{ type: "text", text: content }] : asList(content);
    return { origin, items: blocks.flatMap((block) => itemsOf(role, asFields(block) ?? {})) };
  },
};

function itemsOf(role: "user" | "assistant", block: Fields): Item[] {
  switch (block.type) {
    case "text":
      return [{ type: "message", role, parts: textParts([block]) }];
    case "tool_use": {
      const call = { callId: asString(block.id) ?? "", name: asString(block.name) ?? "" };
      return [{ type: "tool_call", kind: "function", ...call, input: JSON.stringify(block.input ?? {}) }];
    }
    case "tool_result":
      return [{ type: "tool_result", callId: asString(block.tool_use_id) ?? "", parts: textParts(block.content) }];
    default:
      return [];
  }
}
