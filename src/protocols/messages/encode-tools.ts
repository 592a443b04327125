import type { RawJson } from "../../conversation/text.ts";
import { type FunctionTool, isCallable, type Tool, type WebSearch } from "../../conversation/tools.ts";
import { memoizeWith } from "../../memo/memoize.ts";
import { type WritableObject, writeJson } from "../../wire/json-write.ts";
import { objectSchema } from "../json-objects.ts";

interface EncodedTools {
  readonly json: RawJson | undefined;
  readonly losses: readonly string[];
}

export const encodeTools = memoizeWith((tools: readonly Tool[], searches: boolean): EncodedTools => {
  const encoded: WritableObject[] = [];
  const losses: string[] = [];
  // The server tool's name is fixed, and names must be unique.
  let maySearch = searches && !tools.some((tool) => isCallable(tool) && tool.name === "web_search");
  for (const tool of tools) {
    if (tool.kind === "function") {
      encoded.push(functionTool(tool));
      // Anthropic's strict mode refuses keywords that OpenAI's takes, and allows only a few tools.
      if (tool.strict) losses.push("tool:strict");
    } else if (tool.kind === "web_search" && maySearch) {
      encoded.push(searchTool(tool));
      maySearch = false;
    } else {
      losses.push(`tool:${tool.kind === "hosted" ? tool.name : tool.kind}`);
    }
  }
  return { json: encoded.length > 0 ? writeJson(encoded) : undefined, losses };
});

export function functionTool({ name, description, schema, deferred }: FunctionTool): WritableObject {
  return { name, description, input_schema: objectSchema(schema), defer_loading: deferred };
}

function searchTool({ allowedDomains, blockedDomains, maxUses }: WebSearch): WritableObject {
  // It takes one list or the other, and no empty one.
  const domains = allowedDomains?.length
    ? { allowed_domains: allowedDomains }
    : { blocked_domains: blockedDomains?.length ? blockedDomains : undefined };
  return { type: "web_search_20250305", name: "web_search", ...domains, max_uses: maxUses };
}
