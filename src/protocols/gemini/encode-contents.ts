import type { Item, Message, Part, ToolCall, ToolResult } from "../../conversation/items.ts";
import { isFromModel, isInstruction } from "../../conversation/items.ts";
import { memoize, memoizeWith } from "../../conversation/memoize.ts";
import type { Text } from "../../conversation/text.ts";
import type { Writable, WritableObject } from "../../wire/json-write.ts";
import { asUserMessage } from "../instruction-text.ts";
import { inputObject } from "../json-objects.ts";
import type { GeminiQuirks } from "./quirks.ts";

/** For a call that this model did not make. Vertex takes only this one of the two that Google documents. */
const DUMMY_SIGNATURE = "skip_thought_signature_validator";

const MEDIA_TYPES = new Map([
  ["png", "image/png"],
  ["webp", "image/webp"],
  ["gif", "image/gif"],
  ["pdf", "application/pdf"],
]);

interface Encoded {
  readonly parts: readonly WritableObject[];
  readonly losses: readonly string[];
}

/** A step's responses get a content of their own: they must match its calls one for one. */
type Kind = "model" | "user" | "responses";

export function encodeContents(items: readonly Item[], quirks: GeminiQuirks, losses: Set<string>): Writable[] {
  const contents = new Contents();
  const names = new Map<string, string>();
  for (const item of items) {
    if (item.type === "message") {
      const encoded = encodeMessage(item);
      for (const loss of encoded.losses) losses.add(loss);
      contents.add(isFromModel(item) ? "model" : "user", encoded.parts);
    } else if (item.type === "tool_call") {
      names.set(item.callId, item.name);
      contents.addCall(encodeCall(item, quirks.callIds), quirks.requiresSignatures);
    } else if (item.type === "tool_result") {
      const { response, inner, beside, losses: lost } = encodeResult(item, quirks.mediaInResults);
      for (const loss of lost) losses.add(loss);
      const [id, name] = [quirks.callIds ? item.callId : undefined, names.get(item.callId)];
      contents.addResponse({ functionResponse: { id, name, response, parts: inner } }, beside);
    } else if (item.wire?.protocol === "gemini") {
      contents.add("model", [item.wire.json]);
    } else if (item.type !== "reasoning") {
      losses.add(`item:${item.type === "unknown" ? item.name : item.type}`);
    }
  }
  return contents.finish();
}

class Contents {
  readonly #list: { role: "model" | "user"; parts: Writable[] }[] = [];
  #kind: Kind | undefined;
  #hasCall = false;
  /** Media that could not go inside its response, and follows the step's last one. */
  #waiting: Writable[] = [];

  add(kind: Kind, parts: readonly Writable[]): void {
    if (parts.length === 0) return;
    if (kind !== "responses") this.#release();
    if (kind !== this.#kind) {
      // A history must open with the user.
      if (this.#kind === undefined && kind === "model") this.#open();
      this.#list.push({ role: kind === "model" ? "model" : "user", parts: [] });
      this.#kind = kind;
      this.#hasCall = false;
    }
    for (const part of parts) this.#list.at(-1)?.parts.push(part);
  }

  addCall(part: WritableObject, mustBeSigned: boolean): void {
    // Only the current turn is checked, but signing the earlier ones too keeps the prefix the same as turns pass.
    const first = this.#kind !== "model" || !this.#hasCall;
    const bare = mustBeSigned && first && part.thoughtSignature === undefined;
    this.add("model", [bare ? { ...part, thoughtSignature: DUMMY_SIGNATURE } : part]);
    this.#hasCall = true;
  }

  addResponse(part: WritableObject, media: readonly Writable[]): void {
    this.add("responses", [part]);
    for (const medium of media) this.#waiting.push(medium);
  }

  finish(): Writable[] {
    this.#release();
    if (this.#kind === undefined) this.#open();
    return this.#list;
  }

  #open(): void {
    this.add("user", [{ text: "Begin." }]);
  }

  #release(): void {
    if (this.#waiting.length > 0) this.add("user", this.#waiting.splice(0));
  }
}

const encodeMessage = memoize((message: Message): Encoded => {
  const losses: string[] = [];
  const parts = (isInstruction(message) ? asUserMessage(message) : message).parts.flatMap((part) =>
    encodePart(part, losses),
  );
  if (message.signature !== undefined) {
    parts.push({ ...(parts.pop() ?? { text: "" }), thoughtSignature: message.signature });
  }
  return { parts, losses };
});

const encodeCall = memoizeWith((call: ToolCall, withId: boolean): WritableObject => {
  const functionCall = { id: withId ? call.callId : undefined, name: call.name, args: inputObject(call.input) };
  return { functionCall, thoughtSignature: call.signature };
});

const encodeResult = memoizeWith((result: ToolResult, takesMedia: boolean) => {
  const losses: string[] = [];
  const parts = result.parts.flatMap((part) => encodePart(part, losses));
  const texts = parts.flatMap((part) => (part.text === undefined ? [] : [part.text as Text]));
  const inner = takesMedia ? parts.filter((part) => part.inlineData !== undefined) : [];
  const beside = parts.filter((part) => part.text === undefined && !inner.includes(part));
  if (beside.length > 0) texts.push("[The result's attachments follow.]");
  const response = { [result.isError ? "error" : "output"]: texts.length === 1 ? texts[0] : texts.join("\n") };
  return { response, inner: inner.length > 0 ? inner : undefined, beside, losses };
});

function encodePart(part: Part, losses: string[]): WritableObject[] {
  switch (part.type) {
    case "text":
    case "refusal":
      return part.text.length === 0 ? [] : [{ text: part.text }];
    case "image":
    case "file": {
      const { source } = part;
      if (source.type === "base64") return [{ inlineData: { mimeType: source.mediaType, data: source.data } }];
      if (source.type === "url")
        return [{ fileData: { mimeType: guessType(source.url, part.type), fileUri: source.url } }];
      losses.push("part:file_id");
      return [{ text: "[A file was left out: it is stored with another provider.]" }];
    }
    case "tool_reference":
      return [{ text: `The tool ${part.name} is now available.` }];
    case "sealed":
    case "unknown":
      losses.push(`part:${part.type === "unknown" ? part.name : part.type}`);
      return [];
  }
}

/** Gemini wants a type with every URL, and the other protocols give none. */
function guessType(url: string, kind: "image" | "file"): string {
  const extension = /\.(\w+)(?:[?#]|$)/.exec(url)?.[1]?.toLowerCase() ?? "";
  return MEDIA_TYPES.get(extension) ?? (kind === "image" ? "image/jpeg" : "application/pdf");
}
