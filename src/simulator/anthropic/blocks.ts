import { canonical, type Json, objects, string } from "../json.ts";

/** A content block, with its place in the request. */
export interface Placed {
  role: string;
  block: Json;
  /** As errors name it: `messages.1.content.0`. */
  where: string;
}

/** Consecutive messages of one role, which the API merges. */
export interface Turn {
  role: string;
  where: string;
  blocks: Placed[];
}

export const blocksOf = (content: unknown): Json[] =>
  typeof content === "string" ? [{ type: "text", text: content }] : objects(content);

export const isThinking = (block: Json): boolean => block.type === "thinking" || block.type === "redacted_thinking";
export const signatureOf = (block: Json): string => string(block.signature ?? block.data);

/** Claude Code's billing line is a header in disguise, and no part of the prompt. */
export const systemBlocks = (body: Json): Json[] =>
  blocksOf(body.system).filter((block) => !/^x-anthropic-billing-header:[^\n]*$/.test(string(block.text)));

export function turnsOf(body: Json): Turn[] {
  const turns: Turn[] = [];
  objects(body.messages).forEach((message, at) => {
    const role = string(message.role);
    const blocks = blocksOf(message.content).map((block, n) => ({ role, block, where: `messages.${at}.content.${n}` }));
    if (role === "system" && blocks.length === 0) return;
    const last = turns.at(-1);
    if (last?.role === role) last.blocks.push(...blocks);
    else turns.push({ role, where: `messages.${at}`, blocks });
  });
  return turns;
}

/** The deferred tools that a block loads. */
export function referencesIn(block: Json): string[] {
  return [...blocksOf(block.content), ...objects([block.tool])]
    .filter((inner) => inner.type === "tool_reference")
    .map((inner) => string(inner.tool_name ?? inner.name));
}

/** A block or tool without what makes no difference: cache marks, key order, outer whitespace, string or block. */
export function essence(block: Json): string {
  const { cache_control: _, ...rest } = block;
  switch (block.type) {
    case "text":
      return string(block.text).trim();
    case "tool_use":
      return canonical([block.id, block.name, block.input]);
    case "tool_result":
      return canonical([block.tool_use_id, block.is_error === true, blocksOf(block.content).map(essence)]);
    default:
      return canonical(rest);
  }
}
