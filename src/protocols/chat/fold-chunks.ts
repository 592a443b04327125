import type { Frame } from "../../conversation/events.ts";
import { asFields, asList, asNumber, type Fields, parseJson } from "../../wire/unknown.ts";
import { appendDetails } from "./reasoning.ts";

type Draft = Record<string, unknown>;

/** Strings that are repeated in a stream, where all others are continued. */
const REPEATED = new Set(["role", "id", "type", "name"]);

/** The `chat.completion` that a stream of chunks adds up to, with the members that we have never heard of. */
export function foldChunks(frames: readonly Frame[]): string {
  let completion: Draft = {};
  const choices = new Map<number, Draft & { message: Draft }>();
  for (const frame of frames) {
    const { choices: pieces, obfuscation: _, ...envelope } = asFields(parseJson(frame.data)) ?? {};
    completion = { ...completion, ...withoutNulls(envelope) };
    for (const piece of asList(pieces)) {
      const { delta, logprobs, ...rest } = asFields(piece) ?? {};
      const index = asNumber(rest.index) ?? 0;
      const choice = choices.get(index) ?? { index, message: { role: "assistant", content: null }, logprobs: null };
      growMessage(choice.message, asFields(delta) ?? {});
      if (logprobs) choice.logprobs = grow(choice.logprobs, logprobs, "logprobs");
      choices.set(index, { ...choice, ...withoutNulls(rest), message: choice.message });
    }
  }
  for (const { message } of choices.values()) {
    if (message.tool_calls === undefined) message.content ??= "";
    else message.tool_calls = Object.values(message.tool_calls as Draft);
  }
  const ordered = [...choices].sort(([a], [b]) => a - b).map(([, choice]) => choice);
  return JSON.stringify({ ...completion, object: "chat.completion", choices: ordered });
}

function growMessage(message: Draft, { tool_calls, reasoning_details, ...rest }: Fields): void {
  grow(message, rest, "message");
  if (asList(reasoning_details).length > 0) {
    message.reasoning_details ??= [];
    appendDetails(message.reasoning_details as Draft[], asList(reasoning_details));
  }
  for (const piece of asList(tool_calls)) {
    const { index, ...call } = asFields(piece) ?? {};
    message.tool_calls = grow(message.tool_calls, { [asNumber(index) ?? 0]: call }, "tool_calls");
  }
}

function grow(sofar: unknown, piece: unknown, key: string): unknown {
  if (piece === null || piece === "") return sofar;
  if (typeof sofar === "string" && typeof piece === "string") return REPEATED.has(key) ? piece : sofar + piece;
  if (Array.isArray(sofar) && Array.isArray(piece)) {
    for (const element of piece) sofar.push(element);
    return sofar;
  }
  const [draft, members] = [asFields(sofar) as Draft | undefined, asFields(piece)];
  if (draft === undefined || members === undefined) return piece;
  for (const [name, member] of Object.entries(members)) {
    if (!(name in Object.prototype)) draft[name] = grow(draft[name], member, name);
  }
  return draft;
}

function withoutNulls(fields: Fields): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null));
}
