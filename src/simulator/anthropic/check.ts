import { isObject, type Json, object, objects, present, string } from "../json.ts";
import type { Rules } from "../rules.ts";
import { blocksOf, isThinking, type Placed, referencesIn, type Turn } from "./blocks.ts";
import { refusal } from "./errors.ts";
import { bindingBeta, type Traits } from "./models.ts";

const foreignParameters = [
  ...["input", "instructions", "max_output_tokens", "max_completion_tokens", "reasoning", "reasoning_effort", "store"],
  ...["include", "stop", "stream_options", "parallel_tool_calls", "response_format", "prompt_cache_key", "user"],
];
const foreignBlocks = ["input_text", "output_text", "input_image", "image_url", "function_call", "reasoning"];
const efforts = ["low", "medium", "high", "xhigh", "max"];
const imageTypes = ["image/jpeg", "image/png", "image/gif", "image/webp"];

/** How each type begins in base64. */
const openings: Record<string, string> = {
  "image/jpeg": "/9j/",
  "image/png": "iVBOR",
  "image/gif": "R0lGO",
  "image/webp": "UklGR",
};

const extra = (name: string) => refusal(`${name}: Extra inputs are not permitted`);

export function checkParameters(body: Json, traits: Traits, betas: string[], rules: Rules): void {
  if (!string(body.model)) throw refusal("model: Field required");
  if (rules.shapes) for (const name of foreignParameters) if (name in body) throw extra(name);
  if (body.context_management && !betas.some((beta) => /^(context-management|compact)-/.test(beta))) {
    throw extra("context_management");
  }
  for (const name of ["temperature", "top_p", "top_k"]) {
    if (present(body[name]) && !traits.takesSampling) throw refusal(`\`${name}\` is deprecated for this model.`);
  }
  if (Number(body.temperature) > 1 || Number(body.temperature) < 0) throw refusal("temperature: range: 0..1");
  const { effort } = object(body.output_config);
  if (present(effort) && !traits.takesEffort) throw refusal("This model does not support the effort parameter.");
  if (present(effort) && !efforts.includes(string(effort))) {
    throw refusal(`output_config.effort: Input should be one of ${efforts.join(", ")}`);
  }
  if (effort === "xhigh" && traits.version > 0 && traits.version < 4.7) {
    throw refusal("This model does not support effort level 'xhigh'. Supported levels: high, low, max, medium.");
  }
  if (present(body.tool_choice) && !isObject(body.tool_choice)) throw refusal("tool_choice: Input should be an object");
  if (forcesTool(body) && !traits.takesForcedTool) {
    throw refusal('tool_choice: type "tool" and "any" are not supported for this model.');
  }
  if (present(body.thinking)) checkThinking(body, traits, betas, rules);
}

const forcesTool = (body: Json) => ["any", "tool"].includes(string(object(body.tool_choice).type));

export function checkMaxTokens({ max_tokens, model }: Json, { maxTokens }: Traits): void {
  if (typeof max_tokens !== "number") throw refusal("max_tokens: Field required");
  if (max_tokens <= maxTokens) return;
  const limit = `which is the maximum allowed number of output tokens for ${model}`;
  throw refusal(`max_tokens: ${max_tokens} > ${maxTokens}, ${limit}`);
}

function checkThinking(body: Json, traits: Traits, betas: string[], rules: Rules): void {
  const { type, budget_tokens, block_binding } = object(body.thinking);
  if (!traits.thinkingModes.includes(string(type))) {
    throw refusal(`"thinking.type.${type}" is not supported for this model. Use ${traits.thinkingModes.join(" or ")}.`);
  }
  if (block_binding && (type === "between_tools" || !betas.includes(bindingBeta))) {
    throw extra(`thinking.${type}.block_binding`);
  }
  if (type !== "enabled") return;
  if (!(Number(budget_tokens) >= 1024)) {
    throw refusal("thinking.enabled.budget_tokens: Input should be greater than or equal to 1024");
  }
  if (Number(budget_tokens) >= Number(body.max_tokens)) {
    throw refusal("`max_tokens` must be greater than `thinking.budget_tokens`.");
  }
  if (!rules.shapes) return;
  if (forcesTool(body)) throw refusal("Thinking may not be enabled when tool_choice forces tool use.");
  if ((body.temperature ?? 1) !== 1) throw refusal("`temperature` may only be set to 1 when thinking is enabled.");
}

export function checkTools(tools: Json[], turns: Turn[], rules: Rules): void {
  const names = new Set(tools.map((tool) => tool.name));
  if (rules.shapes && names.size < tools.length) throw refusal("tools: Tool names must be unique.");
  if (tools.length > 0 && tools.every((tool) => tool.defer_loading)) {
    throw refusal("At least one tool must have defer_loading=false. All tools cannot be deferred.");
  }
  tools.forEach((tool, at) => {
    if (tool.type === "function") throw refusal(`tools.${at}: Input tag 'function' does not match any expected tag`);
    if ((tool.type ?? "custom") !== "custom") return;
    if (rules.shapes && !/^[\w-]{1,64}$/.test(string(tool.name))) {
      throw refusal(`tools.${at}.custom.name: String should match pattern '^[a-zA-Z0-9_-]{1,64}$'`);
    }
    const schema = object(tool.input_schema);
    if (schema.type !== "object") throw refusal(`tools.${at}.custom.input_schema.type: Input should be 'object'`);
    if (schema.oneOf || schema.anyOf || schema.allOf) {
      throw refusal(`tools.${at}.custom.input_schema: does not support oneOf, allOf, or anyOf at the top level`);
    }
  });
  for (const name of turns.flatMap((turn) => turn.blocks.flatMap(({ block }) => referencesIn(block)))) {
    if (!names.has(name)) throw refusal(`Tool reference '${name}' not found in available tools`);
  }
}

export function checkTurns(turns: Turn[], traits: Traits, rules: Rules): void {
  if (turns.length === 0) throw refusal("messages: at least one message is required");
  turns.forEach(({ role, where, blocks }, at) => {
    if (!["user", "assistant", "system"].includes(role)) throw refusal(`${where}: Unexpected role "${role}".`);
    if (role === "system") {
      if (!traits.takesSystemMessages) throw refusal(`${where}: role 'system' is not supported on this model`);
      const followsResult = string(turns[at - 1]?.blocks.at(-1)?.block.type).endsWith("_tool_result");
      if (
        rules.systemPlacement &&
        ((turns[at - 1]?.role !== "user" && !followsResult) || turns[at + 1]?.role === "user")
      ) {
        throw refusal(
          `${where}: role 'system' must follow a 'user' message, and precede an 'assistant' one or be last`,
        );
      }
    }
    const prefill = role === "assistant" && at === turns.length - 1;
    if (prefill && !traits.takesPrefill) {
      throw refusal(
        "This model does not support assistant message prefill. The conversation must end with a user message.",
      );
    }
    if (rules.emptyContent && blocks.length === 0 && !prefill) {
      throw refusal(
        `${where}: all messages must have non-empty content except for the optional final assistant message`,
      );
    }
    // Claude itself writes a space between two cited passages as a block, and takes it back.
    const isCited = blocks.some(({ block }) => objects(block.citations).length > 0);
    for (const placed of blocks) if (!(isCited && string(placed.block.text))) checkBlock(placed, rules);
  });
  if (rules.toolPairing) checkPairs(turns);
}

export function checkBlock({ role, block, where }: Placed, rules: Rules): void {
  const type = string(block.type);
  if (rules.emptyContent && type === "text" && !string(block.text).trim()) {
    throw refusal(`${where}: text content blocks must contain non-whitespace text`);
  }
  if (type === "tool_use" && !/^[\w-]+$/.test(string(block.id))) {
    throw refusal(`${where}.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'`);
  }
  if (!rules.shapes) return;
  if (!type || foreignBlocks.includes(type)) throw refusal(`${where}: Input tag '${type}' matches no expected tag`);
  if ((type === "tool_use" || isThinking(block)) && role !== "assistant") {
    throw refusal(`${where}: \`${type}\` blocks can only be in \`assistant\` messages`);
  }
  if (type === "tool_use" && !isObject(block.input))
    throw refusal(`${where}.tool_use.input: Input should be an object`);
  if (isThinking(block) && block.cache_control) throw extra(`${where}.thinking.cache_control`);
  const source = object(block.source);
  if (type === "image" && source.type === "base64" && !imageTypes.includes(string(source.media_type))) {
    throw refusal(`${where}.image.source.base64.media_type: Input should be one of ${imageTypes.join(", ")}`);
  }
  const actual =
    type === "image"
      ? Object.keys(openings).find((one) => string(source.data).startsWith(openings[one] ?? ""))
      : undefined;
  if (actual && actual !== source.media_type) {
    throw refusal(`${where}.image.source.base64: Image does not match the provided media type ${source.media_type}`);
  }
  if (type === "tool_result")
    for (const inner of objects(block.content)) checkBlock({ role, block: inner, where }, rules);
}

function checkPairs(turns: Turn[]): void {
  const used = new Set<unknown>();
  let open = new Set<unknown>();
  const unanswered = (where: string) =>
    refusal(`${where}: \`tool_use\` ids were found without \`tool_result\` blocks immediately after: ${[...open]}.`);
  for (const turn of turns) {
    const calls = new Set<unknown>();
    for (const { block, where } of turn.blocks) {
      if (block.type !== "tool_result" && open.size > 0) throw unanswered(turn.where);
      if (block.type === "tool_result" && !open.delete(block.tool_use_id)) {
        throw refusal(`${where}: unexpected \`tool_use_id\` found in \`tool_result\` blocks: ${block.tool_use_id}.`);
      }
      if (block.type !== "tool_use") continue;
      if (used.has(block.id)) throw refusal(`${where}: \`tool_use\` ids must be unique`);
      used.add(block.id);
      calls.add(block.id);
    }
    if (open.size > 0) throw unanswered(turn.where);
    open = calls;
  }
  if (open.size > 0) throw unanswered(turns.at(-1)?.where ?? "messages");
}

export function checkBreakpoints(body: Json, turns: Turn[], rules: Rules): void {
  const blocks = turns.flatMap((turn) => turn.blocks.flatMap(({ block }) => [...objects(block.content), block]));
  const holders = [...objects(body.tools), ...blocksOf(body.system), ...blocks, body];
  const lifetimes = holders.filter((one) => one.cache_control).map((one) => object(one.cache_control).ttl ?? "5m");
  if (lifetimes.length > 4) {
    throw refusal(`A maximum of 4 blocks with cache_control may be provided. Found ${lifetimes.length}.`);
  }
  if (lifetimes.some((ttl) => ttl !== "5m" && ttl !== "1h")) throw refusal("cache_control.ttl: should be '5m' or '1h'");
  if (rules.shapes && lifetimes.includes("5m") && lifetimes.lastIndexOf("1h") > lifetimes.indexOf("5m")) {
    throw refusal("a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block.");
  }
}
