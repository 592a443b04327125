import { isCallable, type Tool, type ToolChoice } from "../../conversation/tools.ts";
import { memoize } from "../../memo/memoize.ts";
import type { Json } from "../../wire/json.ts";

/** Tools in this namespace are called by their bare names. */
const DEFAULT_NAMESPACE = "functions";

export const decodeTools = memoize((tools: Json): readonly Tool[] => tools.list().flatMap((tool) => decodeTool(tool)));

export function namespaceOf(name: Json | undefined): string | undefined {
  const namespace = name?.string();
  return namespace === DEFAULT_NAMESPACE || namespace === "" ? undefined : namespace;
}

function decodeTool(tool: Json, namespace?: string): Tool | Tool[] {
  const type = tool.need("type").string();
  switch (type) {
    case "function":
      return {
        kind: "function",
        ...naming(tool, namespace),
        schema: schemaOf(tool),
        strict: tool.get("strict")?.boolean(),
      };
    case "custom":
      return { kind: "custom", ...naming(tool, namespace), grammar: grammarOf(tool.get("format")) };
    case "namespace":
      return decodeNamespace(tool);
    case "tool_search":
      if (tool.get("execution")?.string() !== "client") return { kind: "hosted", name: type };
      return { kind: "tool_search", name: type, description: tool.get("description")?.text(), schema: schemaOf(tool) };
    default: {
      if (!type.startsWith("web_search")) return { kind: "hosted", name: type };
      const domains = tool.get("filters")?.get("allowed_domains")?.list();
      return { kind: "web_search", allowedDomains: domains?.map((domain) => domain.string()) };
    }
  }
}

/** A namespace's own description, which holds an MCP server's instructions, travels with its first tool. */
function decodeNamespace(namespace: Json): Tool[] {
  const name = namespaceOf(namespace.need("name"));
  const members = namespace.need("tools").list();
  const [first, ...rest] = members.flatMap((tool) => decodeTool(tool, name));
  if (first === undefined) return [];
  const about = namespace.get("description")?.string();
  if (!about || !isCallable(first)) return [first, ...rest];
  return [{ ...first, description: `${about}\n\n${first.description ?? ""}`.trimEnd() }, ...rest];
}

function naming(tool: Json, namespace: string | undefined) {
  return {
    name: tool.need("name").string(),
    namespace,
    description: tool.get("description")?.text(),
    deferred: tool.get("defer_loading")?.boolean(),
  };
}

function schemaOf(tool: Json) {
  return tool.get("parameters")?.object().raw();
}

function grammarOf(format: Json | undefined) {
  if (format?.get("type")?.string() !== "grammar") return undefined;
  return { syntax: format.need("syntax").string(), definition: format.need("definition").text() };
}

/** Undefined for a choice that only this protocol can express. */
export function decodeToolChoice(choice: Json): ToolChoice | undefined {
  if (choice.kind === "string") return { type: choice.oneOf(["auto", "none", "required"]) };
  const type = choice.need("type").string();
  if (type !== "function" && type !== "custom") return undefined;
  return { type: "tool", name: choice.need("name").string(), namespace: namespaceOf(choice.get("namespace")) };
}
