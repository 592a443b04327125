import type { Item, Message, Reasoning, ToolCall } from "../../conversation/items.ts";
import { isBlank, type RawJson, type Text } from "../../conversation/text.ts";
import { joinedMap } from "../../memo/lists.ts";
import { Json } from "../../wire/json.ts";
import { patchJson, type Writable, type WritableObject } from "../../wire/json-write.ts";
import { joinTexts } from "../join-texts.ts";
import { textsOf } from "./encode-content.ts";
import type { ChatQuirks } from "./quirks.ts";
import { SEAL_KEYS } from "./reasoning.ts";

/** All that a model did in one step is one message: DeepSeek refuses parallel calls that are spread over several. */
export function encodeAssistant(step: readonly Item[], quirks: ChatQuirks): Writable | undefined {
  const messages = step.filter((item): item is Message => item.type === "message");
  const calls = step.filter((item): item is ToolCall => item.type === "tool_call");
  const entry = step.find((item) => item.wire?.protocol === "chat" && item.wire.entry)?.wire?.entry;
  const sources = reasoningSources(step);
  const reasoning = reasoningMembers(sources);
  const fallback = fallbackFor(reasoning, calls.length > 0, quirks);

  if (entry?.items.length === step.length && entry.items.every((item, at) => item === step[at])) {
    return fallback === undefined ? entry.json : patchJson(entry.json, fallback);
  }
  const texts = joinedMap(messages, (message) => textsOf(message.parts)).filter((text) => text.length > 0);
  if (texts.length === 0 && calls.length === 0) return undefined;
  const text = texts.length > 0 ? joinTexts(texts, "\n\n") : null;
  const withReasoning = contentWithReasoning(sources, text);
  const members = {
    role: "assistant",
    content: withReasoning ?? text,
    ...reasoning,
    ...fallback,
    tool_calls: calls.length > 0 ? calls.map(encodeCall) : undefined,
  };
  if (entry === undefined) return members;
  const own = entry.items.filter((item) => item.type === "message");
  const { content, ...rest } = members;
  const sameText = own.length === messages.length && own.every((message, at) => message === messages[at]);
  return patchJson(entry.json, sameText && withReasoning === undefined ? rest : members);
}

/** Reasoning that came inside `content` goes back there. Undefined if none did. */
function contentWithReasoning([source]: readonly Json[], text: Text | null): Writable | undefined {
  const [tagged, parts] = [source?.get("content_text")?.text(), source?.get("content_parts")?.list()];
  if (tagged !== undefined) return joinTexts([tagged, text ?? ""], "");
  return parts && [...parts.map((part) => part.raw()), ...(text === null ? [] : [{ type: "text", text }])];
}

type ReasoningMembers = {
  reasoning_content: Writable | undefined;
  reasoning: Writable | undefined;
  reasoning_details: Writable | undefined;
};

const NO_REASONING: ReasoningMembers = {
  reasoning_content: undefined,
  reasoning: undefined,
  reasoning_details: undefined,
};

/**
 * Reasoning that came after the text is a second item, and extends the first. Reasoning that led to nothing but more
 * reasoning is what a failed reply left behind.
 */
function reasoningSources(step: readonly Item[]): Json[] {
  return step
    .filter((item, at): item is Reasoning => item.type === "reasoning" && step[at + 1]?.type !== "reasoning")
    .map(({ wire }) => (wire?.protocol === "chat" ? Json.parse(wire.json) : undefined))
    .filter((source) => source !== undefined);
}

function reasoningMembers(sources: readonly Json[]): ReasoningMembers {
  if (sources.length === 0) return NO_REASONING;
  const plain = (key: string) => {
    const texts = sources.flatMap((source) => source.get(key)?.text() ?? []);
    return texts.length > 0 ? joinTexts(texts, "") : undefined;
  };
  const details = sources.flatMap((source) => source.get("reasoning_details")?.list() ?? []);
  const seals = sources.flatMap((source) =>
    [...source.members()].filter(([key]) => SEAL_KEYS.some((name) => name === key)),
  );
  return {
    ...Object.fromEntries(seals.map(([key, seal]) => [key, seal.raw()])),
    reasoning_content: plain("reasoning_content"),
    reasoning: plain("reasoning"),
    reasoning_details: details.length > 0 ? details.map((detail) => detail.raw()) : undefined,
  };
}

/** Whether a step goes out with the server's stand-in for reasoning that it demands. */
export function lacksReasoning(step: readonly Item[], quirks: ChatQuirks): boolean {
  if (quirks.missingReasoning === undefined) return false;
  const hasCalls = step.some((item) => item.type === "tool_call");
  return fallbackFor(reasoningMembers(reasoningSources(step)), hasCalls, quirks) !== undefined;
}

function fallbackFor(reasoning: ReasoningMembers, hasCalls: boolean, quirks: ChatQuirks): WritableObject | undefined {
  const demand = quirks.missingReasoning;
  if (demand === undefined || reasoning.reasoning_content || (demand.on === "calls" && !hasCalls)) return undefined;
  return { reasoning_content: demand.text };
}

function encodeCall(call: ToolCall): RawJson | WritableObject {
  // Where Gemini's own Chat endpoint keeps its signature.
  const extra_content = call.signature === undefined ? undefined : { google: { thought_signature: call.signature } };
  if (call.wire?.protocol === "chat") {
    const json = Json.parse(call.wire.json);
    const identified = json.get("id")?.string() === call.callId ? call.wire.json : patchJson(json, { id: call.callId });
    const signed = json.get("extra_content")?.get("google")?.get("thought_signature")?.string();
    return signed === call.signature ? identified : patchJson(identified, { extra_content });
  }
  const { callId: id, name, input } = call;
  if (call.kind === "custom") return { id, type: "custom", custom: { name, input } };
  return { id, type: "function", function: { name, arguments: isBlank(input) ? "{}" : input }, extra_content };
}
