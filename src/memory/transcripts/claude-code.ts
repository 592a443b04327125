import { homedir } from "node:os";
import { join } from "node:path";
import type { Item } from "../../conversation/items.ts";
import { asFields, asList, asString, type Fields } from "../../wire/unknown.ts";
import { type Entry, type TranscriptFormat, textParts } from "./format.ts";

/** Each `user` or `assistant` line holds a message of the Messages API. A sub-agent has a file of its own. */
export const claudeCode: TranscriptFormat = {
  folders: (env) => [join(env.CLAUDE_CONFIG_DIR || join(homedir(), ".claude"), "projects")],

  reader() {
    const queue: string[] = [];
    return (line) => {
      if (line.type === "user" || line.type === "assistant") return readMessage(line.type, line);
      const typed = line.type === "queue-operation" ? takenMidTurn(queue, line) : attachedMidTurn(line);
      return { items: typed === undefined ? [] : [{ type: "message", role: "user", parts: textParts(typed) }] };
    };
  },
};

function readMessage(role: "user" | "assistant", line: Fields): Entry {
  const origin = {
    thread: asString(line.sessionId),
    agent: asString(line.agentId),
    workingDirectory: asString(line.cwd),
  };
  // Claude Code wrote these itself.
  if (line.isMeta || line.isApiErrorMessage || line.isCompactSummary) return { origin, items: [] };
  const content = asFields(line.message)?.content;
  const blocks = typeof content === "string" ? [{ type: "text", text: content }] : asList(content);
  return { origin, items: blocks.flatMap((block) => itemsOf(role, asFields(block) ?? {})) };
}

/**
 * What is typed while the model works waits in a queue. `dequeue` starts a turn with it, which has its own line, and
 * `popAll` takes it back to be edited. `remove` hands it to the running turn, and older versions note that nowhere else.
 */
function takenMidTurn(queue: string[], { operation, content, reason }: Fields): string | undefined {
  const text = asString(content);
  if (operation === "enqueue") queue.push(text ?? "");
  else if (operation === "dequeue") queue.shift();
  else if (operation === "popAll") queue.length = 0;
  if (operation !== "remove") return undefined;
  // A slash command waits for the turn's end, and is passed over.
  const at = queue.findIndex((queued) => (text === undefined ? !/^\/[\w:-]+(\s|$)/.test(queued) : queued === text));
  const [taken] = at === -1 ? [] : queue.splice(at, 1);
  // The versions that give a reason also write an attachment for what the model got.
  return reason === undefined ? taken : undefined;
}

function attachedMidTurn(line: Fields): unknown {
  const { type, commandMode, isMeta, origin, prompt } = asFields(line.attachment) ?? {};
  const isUsers = commandMode === "prompt" && !isMeta && (asFields(origin)?.kind ?? "human") === "human";
  return type === "queued_command" && isUsers ? prompt : undefined;
}

function itemsOf(role: "user" | "assistant", block: Fields): Item[] {
  switch (block.type) {
    case "text":
      return [{ type: "message", role, parts: textParts([block]) }];
    case "tool_use": {
      const call = { callId: asString(block.id) ?? "", name: asString(block.name) ?? "" };
      return [{ type: "tool_call", kind: "function", ...call, input: JSON.stringify(block.input ?? {}) }];
    }
    case "tool_result": {
      const callId = asString(block.tool_use_id) ?? "";
      return [{ type: "tool_result", callId, parts: textParts(block.content), isError: block.is_error === true }];
    }
    default:
      return [];
  }
}
