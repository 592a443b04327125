import type { Frame } from "../../conversation/events.ts";
import { asFields, asList, asString, type Fields } from "../../wire/unknown.ts";

/** One `chat.completion.chunk`, with its first choice picked out. Further choices only pass through. */
export interface Chunk {
  readonly frame: Frame;
  readonly body: Fields;
  readonly choice: Fields | undefined;
  readonly delta: Fields;
  /** Whether the delta's `reasoning_content` came as parts of `content`, as Mistral's does. */
  readonly hasThinkingParts?: boolean;
}

const EMPTY: Fields = {};

export function toChunk(frame: Frame, body: Fields): Chunk {
  const choice = asFields(asList(body.choices).find(isFirstChoice));
  const delta = asFields(choice?.delta) ?? EMPTY;
  const chunk = { frame, body, choice, delta };
  if (Array.isArray(delta.content)) return withTextContent(chunk, delta.content);
  // Cloudflare parses a text that happens to be JSON.
  const isParsed = delta.content != null && typeof delta.content !== "string";
  if (isParsed) return { ...chunk, delta: { ...delta, content: JSON.stringify(delta.content) } };
  // The SDKs take Snowflake's blank one for a call with no name.
  const isBlankCall = asFields(delta.function_call)?.name === "" && !asFields(delta.function_call)?.arguments;
  return isBlankCall ? without(chunk, ["function_call"]) : chunk;
}

/** Clients add each `content` to a string, so they cannot be given a list. */
function withTextContent(chunk: Chunk, parts: readonly unknown[]): Chunk {
  const textIn = (value: unknown): string =>
    asString(value) ??
    asList(value).reduce((text: string, part) => text + (asString(asFields(part)?.text ?? part) ?? ""), "");
  const thinkingParts = parts.filter((part) => asFields(part)?.type === "thinking");
  const thought = thinkingParts.map((part) => textIn(asFields(part)?.thinking)).join("");
  const delta = { ...chunk.delta, content: textIn(parts), ...(thought && { reasoning_content: thought }) };
  return { ...chunk, delta, hasThinkingParts: thought !== "" };
}

function isFirstChoice(choice: unknown): boolean {
  return !asFields(choice)?.index;
}

/** What is wrong with the types of the members that we read, if anything is. */
export function flawIn({ body, delta }: Chunk): string | undefined {
  if (body.choices != null && !Array.isArray(body.choices)) return "'choices' is not an array";
  for (const key of ["refusal", "reasoning_content", "reasoning"]) {
    if (delta[key] != null && typeof delta[key] !== "string") return `'${key}' is not a string`;
  }
  for (const key of ["tool_calls", "reasoning_details"]) {
    if (delta[key] != null && !Array.isArray(delta[key])) return `'${key}' is not an array`;
  }
  for (const detail of asList(delta.reasoning_details)) {
    const seal = asFields(detail)?.signature ?? asFields(detail)?.data ?? "";
    if (asString(seal) === undefined) return "a signature in 'reasoning_details' is not a string";
  }
  return undefined;
}

export function without(chunk: Chunk, deltaKeys: readonly string[]): Chunk {
  return {
    ...chunk,
    delta: Object.fromEntries(Object.entries(chunk.delta).filter(([key]) => !deltaKeys.includes(key))),
  };
}

/** The chunk as the client gets it now. Calls follow under ids of ours; the finish reason and usage go out last. */
export function relayable(chunk: Chunk): Frame {
  const { frame, body, choice, delta } = chunk;
  const isUntouched =
    choice === undefined ||
    (choice.index === 0 && delta === choice.delta && !delta.tool_calls && !choice.finish_reason);
  if (isUntouched && !body.usage) return frame;
  // The SDKs lose a choice that has no index.
  const own = {
    ...choice,
    index: 0,
    delta: { ...delta, tool_calls: undefined },
    finish_reason: null,
    usage: undefined,
  };
  const choices = asList(body.choices).map((one) => (one === choice ? own : one));
  return { data: JSON.stringify({ ...body, choices, usage: undefined }) };
}

/** Whether a chunk without text says anything that neither the calls nor the ending will say. */
export function saysMore({ body, choice, delta }: Chunk): boolean {
  if (choice === undefined) return !body.usage || asList(body.choices).length > 0;
  if (asList(body.choices).length > 1 || choice.logprobs) return true;
  return Object.entries(delta).some(([key, value]) => key !== "role" && key !== "tool_calls" && !isEmpty(value));
}

function isEmpty(value: unknown): boolean {
  return value === null || value === "" || (Array.isArray(value) && value.length === 0);
}
