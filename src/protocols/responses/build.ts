import type { Item, MediaSource, Part, Role, ToolCall, ToolResult } from "../../conversation/items.ts";
import { RawJson, type Text } from "../../conversation/text.ts";
import { isCallable, type Tool } from "../../conversation/tools.ts";
import type { Writable, WritableObject } from "../../wire/json-write.ts";
import { asFields, parseJson } from "../../wire/unknown.ts";
import { encodeMediaUrl } from "../data-url.ts";

const NO_PARAMETERS = RawJson.of('{"type":"object","properties":{}}');

/** An input item from its fields alone. Undefined for one that can only be sent as the bytes it came in. */
export function buildItem(item: Item, losses: string[]): WritableObject | undefined {
  switch (item.type) {
    case "message": {
      const content = buildParts(item.parts, item.role, losses);
      return content.length === 0 ? undefined : { type: "message", role: item.role, content, phase: item.phase };
    }
    case "tool_call":
      return buildCall(item);
    case "tool_result":
      return buildResult(item, losses);
    case "tools":
      return { type: "additional_tools", role: "developer", tools: buildTools(item.tools, losses) };
    case "compaction":
      return { type: "compaction", encrypted_content: item.seal };
    case "reasoning":
      return undefined;
    case "search":
    case "unknown":
      losses.push(`item:${item.type === "search" ? "search" : item.name}`);
      return undefined;
  }
}

export function buildCall({ kind, callId: call_id, name, namespace, input }: ToolCall): WritableObject {
  switch (kind) {
    case "function":
      return { type: "function_call", call_id, name, namespace, arguments: input.length === 0 ? "{}" : input };
    case "custom":
      return { type: "custom_tool_call", call_id, name, namespace, input };
    case "tool_search": {
      const text = String(input);
      const args = asFields(parseJson(text)) === undefined ? {} : RawJson.of(text);
      return { type: "tool_search_call", call_id, execution: "client", arguments: args };
    }
  }
}

function buildResult({ kind, callId: call_id, parts, tools }: ToolResult, losses: string[]): WritableObject {
  if (kind === "tool_search") {
    const found = buildTools(tools ?? [], losses);
    return { type: "tool_search_output", call_id, execution: "client", status: "completed", tools: found };
  }
  const content = buildParts(parts, "user", losses);
  const output = content.length > 1 ? content : (content[0]?.text ?? (content.length === 0 ? "" : content));
  return { type: kind === "custom" ? "custom_tool_call_output" : "function_call_output", call_id, output };
}

/** A filtered list has room to spare, and this one is kept. */
function buildParts(parts: readonly Part[], role: Role, losses: string[]): WritableObject[] {
  return parts
    .map((part) => buildPart(part, role, losses))
    .filter((part) => part !== undefined)
    .slice();
}

function buildPart(part: Part, role: Role, losses: string[]): WritableObject | undefined {
  const text = (value: Text) => ({ type: role === "assistant" ? "output_text" : "input_text", text: value });
  if (part.type === "text" || part.type === "refusal") return text(part.text);
  if (part.type === "tool_reference") return text(`The tool ${part.name} is now available.`);
  if (part.type === "unknown" || role === "assistant") {
    losses.push(`part:${part.type === "unknown" ? part.name : part.type}`);
    return undefined;
  }
  switch (part.type) {
    case "sealed":
      return { type: "encrypted_content", encrypted_content: part.seal };
    case "image":
      return { type: "input_image", ...place(part.source, "image_url", "image_url"), detail: part.detail ?? "auto" };
    case "file": {
      // Inline data is refused without a name.
      const filename = part.source.type === "base64" ? (part.filename ?? nameFor(part.source.mediaType)) : undefined;
      return { type: "input_file", filename, ...place(part.source, "file_url", "file_data") };
    }
  }
}

function nameFor(mediaType: string): string {
  return `document.${mediaType === "text/plain" ? "txt" : (/\w+$/.exec(mediaType)?.[0] ?? "pdf")}`;
}

function place(source: MediaSource, urlKey: string, dataKey: string): WritableObject {
  if (source.type === "file_id") return { file_id: source.id };
  return { [source.type === "url" ? urlKey : dataKey]: encodeMediaUrl(source) };
}

export function buildTools(tools: readonly Tool[], losses: string[]): Writable[] {
  const built: Writable[] = [];
  const namespaces = new Map<string, Writable[]>();
  for (const tool of tools) {
    const definition = buildTool(tool, losses);
    if (definition === undefined) continue;
    const name = isCallable(tool) ? tool.namespace : undefined;
    if (name !== undefined && !namespaces.has(name)) {
      const members: Writable[] = [];
      namespaces.set(name, members);
      built.push({ type: "namespace", name, description: "", tools: members });
    }
    (name === undefined ? built : namespaces.get(name))?.push(definition);
  }
  return built;
}

function buildTool(tool: Tool, losses: string[]): WritableObject | undefined {
  switch (tool.kind) {
    case "function": {
      // Left out, `strict` means true here, which would make every optional parameter required.
      const { name, description, schema = NO_PARAMETERS, strict = false } = tool;
      return { type: "function", name, description, parameters: schema, strict };
    }
    case "custom": {
      const format = tool.grammar && { type: "grammar", ...tool.grammar };
      return { type: "custom", name: tool.name, description: tool.description, format };
    }
    case "tool_search":
      return { type: "tool_search", execution: "client", description: tool.description, parameters: tool.schema };
    case "web_search":
      if (tool.blockedDomains?.length) losses.push("tool:web_search.blocked_domains");
      if (tool.maxUses !== undefined) losses.push("tool:web_search.max_uses");
      return {
        type: "web_search",
        filters: tool.allowedDomains?.length ? { allowed_domains: tool.allowedDomains } : undefined,
      };
    case "hosted":
      losses.push(`tool:${tool.name}`);
      return undefined;
  }
}
