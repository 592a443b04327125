import { EFFORTS, type Effort, type ModelRequest } from "../../conversation/request.ts";
import type { WritableObject } from "../../wire/json-write.ts";
import { asNumber, asString } from "../../wire/unknown.ts";
import { estimateTokens } from "../estimate.ts";
import { elementsOf, membersOf, plain } from "../members.ts";
import type { Layout } from "./layout.ts";
import type { MendOf } from "./mend.ts";
import { type Edit, editAt, valueAt } from "./paths.ts";

/** Our estimate is of prose. Code takes more tokens for its bytes. */
const ESTIMATE_MARGIN = 1.2;

/** With less room than this for a reply, a history should be compacted instead. */
export const leastRoom = (window: number): number => Math.min(4096, Math.ceil(window / 8));

/** Between two that are equally near, the one towards `medium`. Thinking is never turned off unasked. */
export function nearestOf(asked: Effort, offered: readonly Effort[]): Effort | undefined {
  const distance = (effort: Effort, from: Effort) => Math.abs(EFFORTS.indexOf(effort) - EFFORTS.indexOf(from));
  const cost = (effort: Effort) =>
    (effort === "none" && asked !== "none" ? 100 : distance(effort, asked)) + distance(effort, "medium") / 10;
  return offered.toSorted((a, b) => cost(a) - cost(b))[0];
}

/** Gemini writes its levels in capitals, and Codex has a name of its own for the highest. */
export function effortIn(value: unknown): Effort | undefined {
  const name = asString(value)?.toLowerCase().replace("ultra", "max");
  return EFFORTS.find((effort) => effort === name);
}

export function toNearestEffort({ efforts }: MendOf<"efforts">): Edit {
  return (value) => {
    const name = asString(plain(value)) ?? "";
    const asked = effortIn(name);
    const nearest = asked === undefined || efforts.includes(asked) ? undefined : nearestOf(asked, efforts);
    if (nearest === undefined) return value;
    return name === name.toUpperCase() ? nearest.toUpperCase() : nearest;
  };
}

export const limitIn = (body: WritableObject, layout: Layout): number | undefined =>
  asNumber(plain(valueAt(body, layout.limits)));

export function withLimit(body: WritableObject, tokens: number, layout: Layout): WritableObject {
  if ((limitIn(body, layout) ?? 0) <= tokens) return body;
  const lowered = layout.limits.reduce((edited, path) => editAt(path, () => tokens)(edited), body);
  // Anthropic's thinking budget comes out of the limit.
  const budget = asNumber(plain(valueAt(body, ["thinking.budget_tokens"]))) ?? 0;
  if (budget < tokens) return lowered;
  return { ...lowered, thinking: { ...membersOf(body.thinking), budget_tokens: Math.floor(tokens * 0.75) } };
}

/** Many servers refuse a request whose input and output limit together exceed the window. */
export function withinWindow(body: WritableObject, mend: MendOf<"window">, request: ModelRequest, layout: Layout) {
  if (limitIn(body, layout) === undefined) return body;
  if (mend.input !== undefined) return withLimit(body, mend.tokens - mend.input, layout);
  const room = mend.tokens - Math.ceil(estimateTokens(request) * ESTIMATE_MARGIN);
  return withLimit(body, Math.max(room, leastRoom(mend.tokens)), layout);
}

export function withLimitField(body: WritableObject, { field }: MendOf<"limit_field">): WritableObject {
  const other = field === "max_tokens" ? "max_completion_tokens" : "max_tokens";
  return body[other] === undefined ? body : { ...body, [field]: body[field] ?? body[other], [other]: undefined };
}

/** For a model that cannot be made to call a tool while it thinks. */
export function withForcedTool(
  body: WritableObject,
  { by }: MendOf<"forced_tool">,
  { settings: { toolChoice } }: ModelRequest,
  layout: Layout,
): WritableObject {
  const isForced = toolChoice?.type === "required" || toolChoice?.type === "tool";
  if (!isForced || valueAt(body, [layout.toolChoice]) === undefined) return body;
  if (by === "thinking") return { ...body, ...layout.thinkingOff };
  if (by === "enable_thinking") return { ...body, enable_thinking: false };
  const tool = toolChoice.type === "tool" ? `the tool ${toolChoice.name}` : "one of the tools";
  const instruction = layout.userMessage(`<system-reminder>\nAnswer with a call to ${tool}.\n</system-reminder>`);
  const history = [...(elementsOf(body[layout.history]) ?? []), instruction];
  return { ...editAt(layout.toolChoice, () => undefined)(body), [layout.history]: history };
}
