import type { Item, Message, Part, Protocol, ToolResult } from "../conversation/items.ts";
import type { ModelRequest } from "../conversation/request.ts";
import type { Text } from "../conversation/text.ts";
import type { FunctionTool, Tool } from "../conversation/tools.ts";
import { betweenSteps } from "../memo/between-steps.ts";
import { joined } from "../memo/lists.ts";
import { memoize, memoizeWith } from "../memo/memoize.ts";
import { sectionPass } from "../memo/sections.ts";
import type { Capabilities, UpstreamCodec } from "./codec.ts";
import { withoutSearch } from "./hosted-search.ts";
import { Toolbox } from "./toolbox.ts";

const NO_WEB_SEARCH =
  "Web search is not available with this model. Say so if the task needs it, and invent no results.";

export interface Adapted {
  readonly request: ModelRequest;
  /** Absent if the target gets the client's tools as they are. */
  readonly toolbox?: Toolbox;
  readonly losses: readonly string[];
}

const withNotice = memoize((system: readonly Text[]) => [...system, NO_WEB_SEARCH]);
const withAdded = memoizeWith((tools: readonly Tool[], added: readonly FunctionTool[]) => [...added, ...tools]);

/** A file that was written for the target's own protocol passes, unless the model is known to read only text. */
const forOwnClient = memoize((known: Capabilities): Capabilities => ({ ...known, files: known.files || known.images }));

interface AdaptKey {
  readonly capabilities: Capabilities;
  readonly toolbox: Toolbox | undefined;
  readonly protocol: Protocol;
}

const adaptSections = sectionPass(betweenSteps, (section, { capabilities, toolbox, protocol }: AdaptKey) => {
  const losses = new Set<string>();
  const items = section.map((item) => withoutMedia(item, capabilities, losses));
  return { items: toolbox ? flatten(items, toolbox, protocol, losses) : items, losses: [...losses] };
});

/** Makes up for what a target lacks, so that its encoder meets only what its protocol can say. */
export function adapt(
  request: ModelRequest,
  codec: UpstreamCodec,
  addedTools: readonly FunctionTool[] | undefined,
): Adapted {
  const ownProtocol = request.wire?.protocol === codec.protocol;
  const capabilities = ownProtocol ? forOwnClient(codec.capabilities) : codec.capabilities;
  const toolbox = ownProtocol ? undefined : Toolbox.of(request.tools, request.items, capabilities.deferredTools);
  const sections = adaptSections(request.items, { capabilities, toolbox, protocol: codec.protocol });
  const items = joined(sections.map((section) => section.items));
  const losses = new Set(joined(sections.map((section) => section.losses)));
  if (toolbox === undefined) {
    const wire = request.wire && { ...request.wire, addedTools };
    return { request: { ...request, items, wire }, losses: [...losses] };
  }

  const lacksSearch = !capabilities.webSearch && withoutSearch(toolbox.tools).length < toolbox.tools.length;
  if (lacksSearch) losses.add("tool:web_search");
  const tools = lacksSearch ? withoutSearch(toolbox.tools) : toolbox.tools;
  const { settings } = request;
  const choice = settings.toolChoice;
  return {
    request: {
      system: lacksSearch ? withNotice(request.system) : request.system,
      items,
      // Ours come first, so that the tools which a client adds later only extend the list.
      tools: addedTools ? withAdded(tools, addedTools) : tools,
      settings:
        choice?.type === "tool"
          ? { ...settings, toolChoice: { type: "tool", name: toolbox.nameOf(choice) } }
          : settings,
    },
    toolbox,
    losses: [...losses],
  };
}

function flatten(items: readonly Item[], toolbox: Toolbox, protocol: Protocol, losses: Set<string>): Item[] {
  const flat: Item[] = [];
  for (const item of items) {
    if (item.type === "tool_call" || item.type === "tool_result") flat.push(toolbox.flatten(item));
    else if (item.type === "unknown" && item.wire?.protocol !== protocol) losses.add(`item:${item.name}`);
    else if (item.type !== "tools") flat.push(item);
  }
  return flat;
}

function withoutMedia(item: Item, capabilities: Capabilities, losses: Set<string>): Item {
  if (item.type !== "message" && item.type !== "tool_result") return item;
  const part = item.parts.find((part) => isUnreadable(part, capabilities));
  if (part === undefined) return item;
  losses.add(`part:${part.type}`);
  return withNotices(item, capabilities);
}

const isUnreadable = ({ type }: Part, { images, files }: Capabilities) =>
  (type === "image" && !images) || (type === "file" && !files);

const withNotices = memoizeWith((item: Message | ToolResult, capabilities: Capabilities): Item => {
  const notice = ({ type }: Part): Part => ({
    type: "text",
    text: `[${type === "image" ? "An image" : "A file"} was left out here: this model cannot read it.]`,
  });
  return {
    ...item,
    wire: undefined,
    parts: item.parts.map((part) => (isUnreadable(part, capabilities) ? notice(part) : part)),
  };
});
