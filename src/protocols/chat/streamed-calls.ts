import type { ToolCall } from "../../conversation/items.ts";
import { RawJson } from "../../conversation/text.ts";
import { asFields, asString, type Fields, parseJson } from "../../wire/unknown.ts";

const MAX_INDEX = 4096;

interface OpenCall {
  id: string;
  name: string;
  kind: "function" | "custom";
  input: string;
  /** Members that we have never heard of. */
  extras: Fields;
}

/** Gathers the pieces of a reply's calls. Nothing marks the end of one, so all stay open until the reply ends. */
export class StreamedCalls {
  readonly #calls: OpenCall[] = [];
  readonly #byIndex = new Map<unknown, OpenCall>();

  /** Returns what is wrong with the piece, if anything is. */
  add(value: unknown): string | undefined {
    const piece = asFields(value);
    if (piece === undefined) return "a tool call is not an object";
    const { index, id, type: _, function: called, custom, ...extras } = piece;
    if (index != null && !(Number.isInteger(index) && Math.abs(Number(index)) <= MAX_INDEX)) {
      return "a tool call's index is out of range";
    }
    // Snowflake sends both, and leaves one blank.
    const isCustom = Boolean(custom) && !asFields(called)?.name && (!called || Boolean(asFields(custom)?.name));
    const callee = asFields(isCustom ? custom : called);
    const name = asString(callee?.name) ?? "";
    const input = callee?.arguments ?? callee?.input ?? "";
    if (typeof input !== "string" && asFields(input) === undefined) return "a tool call's arguments are not a string";

    const call = this.#find(index, asString(id) ?? "", name) ?? this.#open(isCustom ? "custom" : "function");
    this.#byIndex.set(index, call);
    call.id ||= asString(id) ?? "";
    call.name ||= name;
    call.input = extend(call, typeof input === "string" ? input : JSON.stringify(input));
    for (const [key, member] of Object.entries(extras))
      if (member !== null) call.extras = { ...call.extras, [key]: member };
    return undefined;
  }

  get hasNameless(): boolean {
    return this.#calls.some((call) => call.name === "");
  }

  get hasUnfinished(): boolean {
    return this.#calls.some((call) => call.kind === "function" && !isObject(call.input));
  }

  /** After an early stop, only the calls that are certainly whole. */
  items(stoppedEarly: boolean): ToolCall[] {
    const whole = (call: OpenCall) => call.name !== "" && call.kind === "function" && isObject(call.input);
    return (stoppedEarly ? this.#calls.filter(whole) : this.#calls).map(toItem);
  }

  /** Ollama gives every call index 0, or none; others give every piece a fresh id, or every call the same one. */
  #find(index: unknown, id: string, name: string): OpenCall | undefined {
    const call = index == null ? this.#calls.at(-1) : this.#byIndex.get(index);
    if (call === undefined) return undefined;
    if (id !== "" && call.id !== "" && id !== call.id) {
      return this.#calls.find((other) => other.id === id) ?? (name === "" ? call : undefined);
    }
    const startsAnother = id === "" && name !== "" && call.name !== "" && (name !== call.name || isObject(call.input));
    return startsAnother && (call.id === "" || name !== call.name) ? undefined : call;
  }

  #open(kind: OpenCall["kind"]): OpenCall {
    const call = { id: "", name: "", kind, input: "", extras: {} };
    this.#calls.push(call);
    return call;
  }
}

/** Some servers stream the arguments and then send them again whole, or open with `{}` before the real ones. */
function extend({ kind, input }: OpenCall, piece: string): string {
  if (kind === "custom" || !piece.startsWith("{") || !isObject(input)) return input + piece;
  return piece === "{}" ? input : piece;
}

function isObject(json: string): boolean {
  return json.trimEnd().endsWith("}") && asFields(parseJson(json)) !== undefined;
}

function toItem({ id, name, kind, input: streamed, extras }: OpenCall): ToolCall {
  const input = kind === "function" && /^\s*(null\s*)?$/.test(streamed) ? "{}" : streamed;
  const callee = kind === "custom" ? { name, input } : { name, arguments: input };
  return {
    type: "tool_call",
    kind,
    callId: id,
    name,
    input,
    signature: asString(asFields(asFields(extras.extra_content)?.google)?.thought_signature),
    wire: { protocol: "chat", json: RawJson.of(JSON.stringify({ id, type: kind, [kind]: callee, ...extras })) },
  };
}
