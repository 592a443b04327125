import type { ToolCall } from "../conversation/items.ts";
import type { ModelRequest } from "../conversation/request.ts";
import type { Tool } from "../conversation/tools.ts";
import { memoize } from "../memo/memoize.ts";
import { itemsWithTools } from "../protocols/declared-tools.ts";
import { asFields, asString, parseJson } from "../wire/unknown.ts";

/** By tool name, the parameters that are marked `"encrypted": true`. */
const markedParameters = memoize((tools: readonly Tool[]) => {
  const marked = new Map<string, string[]>();
  for (const tool of tools) {
    const schema = tool.kind === "function" ? tool.schema?.toString() : undefined;
    if (tool.kind !== "function" || !schema?.includes('"encrypted"')) continue;
    const properties = Object.entries(asFields(asFields(parseJson(schema))?.properties) ?? {});
    marked.set(
      tool.name,
      properties.flatMap(([name, property]) => (asFields(property)?.encrypted === true ? name : [])),
    );
  }
  return marked;
});

/** The arguments of a call that Codex will hand to a sub-agent as `encrypted_content`, whether they are encrypted or not. */
export function sealedArguments(call: ToolCall, { tools, items }: ModelRequest): string[] {
  const lists = [tools, ...itemsWithTools(items).flatMap((item) => (item.tools ? [item.tools] : []))];
  const names = lists.flatMap((list) => markedParameters(list).get(call.name) ?? []);
  if (names.length === 0) return [];
  const values = asFields(parseJson(String(call.input)));
  return names.flatMap((name) => asString(values?.[name]) ?? []);
}
