import { type Item, isFromModel, type Message, type ToolResult } from "../../conversation/items.ts";
import type { ModelRequest } from "../../conversation/request.ts";
import { joinedMap } from "../../memo/lists.ts";
import { Json } from "../../wire/json.ts";
import { patchJson, type Writable, type WritableObject } from "../../wire/json-write.ts";
import { sectionEncoder } from "../encode-sections.ts";
import { asUserMessage } from "../instruction-text.ts";
import { joinTexts } from "../join-texts.ts";
import { encodeAssistant, lacksReasoning } from "./encode-assistant.ts";
import { encodeContent, encodePart, isMedia, lossesIn, textsOf } from "./encode-content.ts";
import type { ChatQuirks } from "./quirks.ts";

interface Encoded {
  readonly message: Writable | undefined;
  /** A tool message takes only text, so its media follow in a user message. */
  readonly media?: readonly WritableObject[];
  readonly losses: readonly string[];
}

export function encodeMessages(
  { system, items }: Pick<ModelRequest, "system" | "items">,
  quirks: ChatQuirks,
  losses: Set<string>,
): Writable[] {
  const messages = encodeSections(items, quirks, losses);
  // Many chat templates take one system message only.
  if (system.length > 0) messages.unshift({ role: "system", content: joinTexts(system, "\n\n") });
  return messages;
}

const encodeSections = sectionEncoder((items, quirks: ChatQuirks, losses) => {
  const messages: Writable[] = [];
  let media: WritableObject[] = [];
  for (let at = 0, next = at; at < items.length; at = next) {
    const item = items[at] as Item;
    next = isFromModel(item) ? endOfStep(items, at) : at + 1;
    const encoded = isFromModel(item) ? encodeStep(items.slice(at, next), quirks) : encodeInput(item, quirks);
    if (encoded.message !== undefined) messages.push(encoded.message);
    for (const loss of encoded.losses) losses.add(loss);
    if (encoded.media !== undefined) media.push(...encoded.media);
    if (media.length > 0 && items[next]?.type !== "tool_result") {
      messages.push({ role: "user", content: media });
      media = [];
    }
  }
  return messages;
});

/** Two messages of a Chat client stay two. */
function endOfStep(items: readonly Item[], start: number): number {
  let entry: object | undefined;
  for (let end = start; ; end++) {
    const item = items[end];
    const own = item?.wire?.protocol === "chat" ? item.wire.entry : undefined;
    entry ??= own;
    if (item === undefined || !isFromModel(item) || (own !== undefined && own !== entry)) return end;
  }
}

function encodeStep(step: readonly Item[], quirks: ChatQuirks): Encoded {
  const losses = joinedMap(step, (item) => {
    if (item.wire?.protocol === "chat" || item.type === "tool_call" || item.type === "reasoning") return [];
    return item.type === "message" ? lossesIn(item.parts, false) : [`item:${item.type}`];
  });
  if (lacksReasoning(step, quirks)) losses.push("reasoning:missing");
  return { message: encodeAssistant(step, quirks), losses };
}

function encodeInput(item: Item, quirks: ChatQuirks): Encoded {
  if (item.type === "message") return encodeMessage(item, quirks);
  if (item.type === "tool_result") return encodeResult(item);
  if (item.wire?.protocol === "chat") return { message: item.wire.json, losses: [] };
  return { message: undefined, losses: [`item:${item.type}`] };
}

function encodeMessage(message: Message, quirks: ChatQuirks): Encoded {
  const { role, parts, wire } = message;
  if (wire?.protocol === "chat") {
    const refused = role === "developer" && !quirks.developerRole;
    return { message: refused ? patchJson(wire.json, { role: "system" }) : wire.json, losses: [] };
  }
  const losses = lossesIn(parts, role === "user");
  if (role === "user") {
    const content = encodeContent(parts);
    return { message: { role, content: content.length > 0 ? content : "(empty)" }, losses };
  }
  const late = quirks.lateInstructionRole;
  const content = joinTexts(textsOf(late === "user" ? asUserMessage(message).parts : parts), "\n\n");
  return { message: content.length > 0 ? { role: late, content } : undefined, losses };
}

function encodeResult({ callId, parts, isError, wire }: ToolResult): Encoded {
  const media = parts.filter(isMedia).flatMap(encodePart);
  if (wire?.protocol === "chat" && media.length === 0) {
    const agrees = Json.parse(wire.json).get("tool_call_id")?.string() === callId;
    return { message: agrees ? wire.json : patchJson(wire.json, { tool_call_id: callId }), losses: [] };
  }
  const texts = [...textsOf(parts), ...(media.length > 0 ? ["[The attachments follow in the next message.]"] : [])];
  const text = joinTexts(texts, "\n");
  return {
    message: { role: "tool", tool_call_id: callId, content: isError ? joinTexts(["Error:", text], " ") : text },
    media: media.length > 0 ? [{ type: "text", text: `Attached to the result of ${callId}:` }, ...media] : undefined,
    losses: lossesIn(parts, true),
  };
}
