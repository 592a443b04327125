import type { ModelRequest } from "../conversation/request.ts";
import type { RawJson } from "../conversation/text.ts";
import type { Tool, WebSearch } from "../conversation/tools.ts";
import { memoize } from "../memo/memoize.ts";
import { Json } from "../wire/json.ts";
import { writeJson } from "../wire/json-write.ts";

const isSearch = (tool: Tool) => tool.kind === "web_search";

export const hostedSearchIn = ({ tools }: ModelRequest): WebSearch | undefined => tools.find(isSearch);

export const withoutSearch = memoize((tools: readonly Tool[]) => tools.filter((tool) => !isSearch(tool)));

/** Responses and Messages both give their search tools a type that begins so. */
const withoutSearchEntries = memoize((tools: RawJson) =>
  writeJson(
    Json.parse(tools)
      .list()
      .filter((tool) => !tool.get("type")?.string().startsWith("web_search")),
  ),
);

/** The request without its demand for the provider's own search, for when a tool of the gateway's takes that place. */
export function withoutHostedSearch(request: ModelRequest): ModelRequest {
  const { wire, settings } = request;
  const members = new Map(wire?.members);
  const tools = members.get("tools");
  if (tools && Json.parse(tools).kind === "array") members.set("tools", withoutSearchEntries(tools));
  members.delete("web_search_options");
  // Our tool is not forced in its place: the follow-up, which has the same settings, could then never answer.
  const isForced = settings.toolChoice?.type === "tool" && settings.toolChoice.name.startsWith("web_search");
  if (isForced) members.delete("tool_choice");
  return {
    ...request,
    tools: withoutSearch(request.tools),
    settings: isForced ? { ...settings, toolChoice: undefined } : settings,
    wire: wire && { ...wire, members },
  };
}
