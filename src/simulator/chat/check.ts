import { type Json, object, objects, present, string } from "../json.ts";
import { openaiRefusal } from "../openai-errors.ts";
import type { Rules } from "../rules.ts";
import type { Habits } from "./flavours.ts";
import { thinks } from "./vendors.ts";

const foreignParameters = ["input", "instructions", "system", "max_output_tokens", "output_config", "include"];
const foreignParts = ["input_text", "output_text", "input_image", "image", "tool_use", "tool_result", "thinking"];

export function checkRequest(body: Json, habits: Habits, rules: Rules): void {
  const messages = objects(body.messages);
  if (!string(body.model)) throw openaiRefusal("you must provide a model parameter", "model");
  if (messages.length === 0) throw openaiRefusal("Missing required parameter: 'messages'.", "messages");
  if (rules.shapes) {
    checkParameters(body, habits);
    for (const [at, message] of messages.entries()) checkMessage(message, `messages[${at}]`, habits);
  }
  if (rules.toolPairing) checkPairs(messages);
  if (thinks(body)) checkReasoning(body, messages, habits);
}

function checkParameters(body: Json, { searchTool }: Habits): void {
  const stray = foreignParameters.find((name) => name in body);
  if (stray) throw openaiRefusal(`Unknown parameter: '${stray}'.`, stray, "unknown_parameter");
  if (present(body.stream_options) && body.stream !== true) {
    throw openaiRefusal("The 'stream_options' parameter is only allowed when 'stream' is enabled.", "stream_options");
  }
  const tools = objects(body.tools);
  if (Array.isArray(body.tools) && tools.length === 0) throw openaiRefusal("Invalid 'tools': empty array.", "tools");
  if (present(body.tool_choice) && tools.length === 0) {
    throw openaiRefusal("'tool_choice' is only allowed when 'tools' are specified.", "tool_choice");
  }
  const names = tools.map((tool) => string(object(tool.function).name));
  names.forEach((name, at) => {
    if (searchTool && string(tools[at]?.type).startsWith("openrouter:")) return;
    const param = `tools[${at}].function.name`;
    if (!/^[\w-]{1,64}$/.test(name))
      throw openaiRefusal(`Invalid '${param}': expected '^[a-zA-Z0-9_-]{1,64}$'.`, param);
    if (names.indexOf(name) < at) throw openaiRefusal("Tool names must be unique.", param);
  });
}

function checkMessage({ role, content, tool_calls }: Json, param: string, habits: Habits): void {
  const invalid = (field: string, why: string) => openaiRefusal(`Invalid '${param}.${field}': ${why}.`, param);
  const roles = ["system", "user", "assistant", "tool", ...(habits.takesDeveloperRole ? ["developer"] : [])];
  if (!roles.includes(string(role))) throw invalid("role", `'${role}' is not one of ${roles.join(", ")}`);
  if (!present(content) && !present(tool_calls)) throw invalid("content", "content or tool_calls must be set");
  if (Array.isArray(tool_calls) && tool_calls.length === 0) throw invalid("tool_calls", "empty array");
  for (const call of objects(tool_calls)) {
    if (!string(call.id)) throw invalid("tool_calls", "a call has no id");
    if (typeof object(call.function).arguments !== "string") throw invalid("tool_calls", "arguments must be a string");
  }
  for (const { type } of objects(content)) {
    if (foreignParts.includes(string(type)) && type !== habits.ownPart)
      throw invalid("content", `unknown part '${type}'`);
    const takesImages = role === "user" || (role === "tool" && habits.takesImagesInResults);
    if (type === "image_url" && !takesImages) throw invalid("content", "images are only allowed for role 'user'");
  }
}

function checkPairs(messages: Json[]): void {
  let open: unknown[] = [];
  for (const message of [...messages, {}]) {
    if (message.role === "tool") {
      const at = open.indexOf(message.tool_call_id);
      if (at < 0) {
        throw openaiRefusal("Messages with role 'tool' must be a response to a preceding message with 'tool_calls'");
      }
      open.splice(at, 1);
    } else if (open.length > 0) {
      const rule = "An assistant message with 'tool_calls' must be followed by tool messages responding to each";
      throw openaiRefusal(`${rule} 'tool_call_id'. These did not have response messages: ${open.join(", ")}`);
    } else open = objects(message.tool_calls).map((call) => call.id);
  }
}

/** DeepSeek takes an empty string for missing reasoning; Kimi wants at least a space. */
function checkReasoning(body: Json, messages: Json[], { demandsReasoning }: Habits): void {
  for (const [at, { role, reasoning_content, tool_calls }] of messages.entries()) {
    if (role !== "assistant") continue;
    // Recordings show it taking an earlier turn's plain answer without.
    const isNeeded = present(tool_calls) || at > messages.findLastIndex((message) => message.role === "user");
    if (demandsReasoning === "with_tools" && present(body.tools) && isNeeded && typeof reasoning_content !== "string") {
      throw openaiRefusal("The `reasoning_content` in the thinking mode must be passed back to the API.");
    }
    if (demandsReasoning === "on_calls" && present(tool_calls) && !reasoning_content) {
      const message = `thinking is enabled but reasoning_content is missing in assistant tool call message at index ${at}`;
      throw openaiRefusal(message);
    }
  }
}
