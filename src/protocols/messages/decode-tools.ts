import type { Tool } from "../../conversation/tools.ts";
import { memoize } from "../../memo/memoize.ts";
import type { Json } from "../../wire/json.ts";

export const decodeTools = memoize((json: Json): readonly Tool[] => {
  const tools = json.list().map(decodeTool);
  // Only Anthropic can run its own tool search, so any other provider must see all the tools from the start.
  const searched = tools.some((tool) => tool.kind === "hosted" && tool.name.startsWith("tool_search"));
  return searched ? tools.map((tool) => (tool.kind === "function" ? { ...tool, deferred: undefined } : tool)) : tools;
});

export function decodeTool(tool: Json): Tool {
  const type = tool.get("type")?.string() ?? "custom";
  if (type.startsWith("web_search")) {
    return {
      kind: "web_search",
      allowedDomains: strings(tool.get("allowed_domains")),
      blockedDomains: strings(tool.get("blocked_domains")),
      maxUses: tool.get("max_uses")?.number(),
    };
  }
  if (type !== "custom") return { kind: "hosted", name: type };
  return {
    kind: "function",
    name: tool.need("name").string(),
    description: tool.get("description")?.text(),
    schema: tool.need("input_schema").object().raw(),
    strict: tool.get("strict")?.boolean(),
    deferred: tool.get("defer_loading")?.boolean(),
  };
}

export function strings(list: Json | undefined): string[] | undefined {
  return list?.list().map((element) => element.string());
}
