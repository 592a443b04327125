import type { ModelRequest } from "../../conversation/request.ts";
import type { RawJson } from "../../conversation/text.ts";
import { memoize } from "../../memo/memoize.ts";
import { Json } from "../../wire/json.ts";
import { patchJson, type Writable } from "../../wire/json-write.ts";
import { afterBillingLine, opensWithBillingLine } from "./billing-line.ts";
import { blocksOf } from "./decode-blocks.ts";
import {
  effortFor,
  forcesTool,
  maxTokensFor,
  type SettingsContext,
  thinkingFor,
  toolChoiceFor,
} from "./encode-settings.ts";
import { functionTool } from "./encode-tools.ts";

type Members = Record<string, Writable | undefined>;
type ClientWire = NonNullable<ModelRequest["wire"]>;

/**
 * A Messages client's own members, changed only where the model would refuse them. Behind an alias or a combo, the
 * client cannot know which model it is writing for.
 */
export function patchMembers(request: ModelRequest, wire: ClientWire, context: SettingsContext): Members {
  const { quirks, losses } = context;
  const members: Members = Object.fromEntries(wire.members);
  const member = (key: string) => {
    const raw = wire.members.get(key);
    const json = raw && Json.parse(raw);
    return json?.kind === "null" ? undefined : json;
  };

  const maxTokens = maxTokensFor(request.settings, quirks);
  members.max_tokens = maxTokens;
  const thinking = member("thinking");
  if (thinking !== undefined && !thinkingFits(thinking, maxTokens, context)) {
    const replacement = thinkingFor(request.settings, maxTokens, context);
    const editing = member("context_management");
    members.thinking = replacement;
    if (editing !== undefined && replacement?.type !== "enabled" && replacement?.type !== "adaptive") {
      members.context_management = withoutThinkingEdits(editing);
    }
  }
  const output = member("output_config");
  const effort = output?.get("effort")?.string();
  if (output !== undefined && effort !== undefined && quirks.efforts?.every((taken) => taken !== effort)) {
    members.output_config = patchJson(output, { effort: effortFor(request.settings, quirks) });
    losses.add("parameter:effort");
  }
  for (const key of quirks.sampling ? [] : ["temperature", "top_p", "top_k"]) {
    if (member(key) !== undefined) losses.add(`parameter:${key}`);
    members[key] = undefined;
  }
  if (forcesTool(request.settings) && !quirks.forcedToolChoice) {
    members.tool_choice = toolChoiceFor(request.settings, context);
  }
  const system = quirks.anthropic ? undefined : member("system");
  if (system !== undefined) members.system = withoutBillingLine(system);
  if (wire.addedTools?.length)
    members.tools = [...(member("tools")?.list() ?? []), ...wire.addedTools.map(functionTool)];
  return members;
}

function thinkingFits(thinking: Json, maxTokens: number, { quirks, budgetAllowed }: SettingsContext): boolean {
  const type = thinking.need("type").string();
  if (type === "enabled" && quirks.anthropic) {
    const clamped = maxTokens === quirks.maxOutputTokens && thinking.need("budget_tokens").number() >= maxTokens;
    if (clamped || !budgetAllowed) return false;
  }
  // A mode that we have never heard of is the client's business.
  const known = ["enabled", "adaptive", "disabled", "between_tools"].includes(type);
  return !known || (quirks.thinkingModes?.includes(type) ?? true);
}

/** An edit that clears thinking is refused when thinking is off. */
function withoutThinkingEdits(editing: Json): RawJson | undefined {
  const edits = editing.get("edits")?.list() ?? [];
  const kept = edits.filter((edit) => !edit.get("type")?.string().startsWith("clear_thinking"));
  return kept.length > 0 ? patchJson(editing, { edits: kept }) : undefined;
}

const withoutBillingLine = memoize((system: Json): Writable => {
  if (system.kind === "string") return opensWithBillingLine(system) ? afterBillingLine(system) : system;
  const [first, ...rest] = blocksOf(system);
  if (first === undefined || !opensWithBillingLine(first.need("text"))) return system;
  const text = afterBillingLine(first.need("text"));
  return text === "" ? rest : [patchJson(first, { text }), ...rest];
});
