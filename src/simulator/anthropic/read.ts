import { type Json, object, objects, string } from "../json.ts";
import { entry } from "../protocol.ts";
import type { Entry, Prompt, Tool } from "../types.ts";
import { countTokens, mediaTokens, type Segment } from "../usage.ts";
import { blocksOf, essence, isThinking, referencesIn, signatureOf, systemBlocks, type Turn } from "./blocks.ts";

const isMedia = (block: Json) => block.type === "image" || block.type === "document";
const withInner = (block: Json) => [block, ...objects(block.content)];
const textOf = (blocks: Json[]) =>
  blocks.flatMap((block) => (block.type === "text" ? [string(block.text)] : [])).join("\n");

/** The model sees a deferred tool only once a block has referred to it. */
function visibleTools(body: Json, turns: Turn[]): Tool[] {
  const loaded = turns.flatMap((turn) => turn.blocks.flatMap(({ block }) => referencesIn(block)));
  return objects(body.tools)
    .filter((tool) => tool.input_schema && (!tool.defer_loading || loaded.includes(string(tool.name))))
    .map(({ name, description, input_schema: schema }) => {
      return { name: string(name), kind: "function", description: string(description), schema };
    });
}

export function readPrompt(body: Json, turns: Turn[]): Prompt {
  const system = textOf(blocksOf(body.system));
  return {
    model: string(body.model),
    tools: visibleTools(body, turns),
    history: [...(system ? [entry("system", { text: system })] : []), ...turns.flatMap(entriesOf)],
    search: objects(body.tools).some((tool) => string(tool.type).startsWith("web_search")),
    outputSchema: object(object(body.output_config).format).schema,
  };
}

function entriesOf(turn: Turn): Entry[] {
  const blocks = turn.blocks.map(({ block }) => block);
  const role = turn.role === "user" || turn.role === "assistant" ? turn.role : "system";
  const results = blocks.filter((block) => block.type === "tool_result");
  const answers = results.map(({ tool_use_id, content }) => {
    const inner = blocksOf(content);
    const result = { id: string(tool_use_id), text: textOf(inner) };
    return entry("tool", { results: [result], media: inner.filter(isMedia).length });
  });
  if (results.length === blocks.length) return answers;
  const calls = blocks
    .filter((block) => block.type === "tool_use")
    .map(({ id, name, input }) => ({ id: string(id), name: string(name), args: input }));
  const state = blocks.filter(isThinking).map(signatureOf);
  return [...answers, entry(role, { text: textOf(blocks), calls, state, media: blocks.filter(isMedia).length })];
}

/** The cache's order: tools, system, messages. A `cache_control` at the top level marks the last block. */
export function cacheSegments(body: Json, turns: Turn[]): Segment[] {
  const tools = objects(body.tools).filter((tool) => !tool.defer_loading);
  const blocks = [...tools, ...systemBlocks(body), ...turns.flatMap((turn) => turn.blocks.map(({ block }) => block))];
  return blocks.map((block, at) => ({
    content: essence(block),
    tokens: tokensOf(block),
    breakpoint: [...withInner(block), at === blocks.length - 1 ? body : {}].some((holder) => holder.cache_control),
  }));
}

function tokensOf(block: Json): number {
  if (isThinking(block)) return 0;
  if (isMedia(block)) return mediaTokens;
  if (block.type === "tool_use") return countTokens(string(block.name) + JSON.stringify(block.input));
  if (block.type === "tool_result") return blocksOf(block.content).reduce((sum, inner) => sum + tokensOf(inner), 0);
  return countTokens(essence(block));
}

export function fileIds(turns: Turn[]): string[] {
  const blocks = turns.flatMap((turn) => turn.blocks.flatMap(({ block }) => withInner(block)));
  return blocks.map((block) => string(object(block.source).file_id)).filter(Boolean);
}
