import type { Item, Message, Part, ToolCall, ToolResult } from "../../conversation/items.ts";
import { isFromModel, isInstruction } from "../../conversation/items.ts";
import type { RawJson, Text } from "../../conversation/text.ts";
import { joinedMap } from "../../memo/lists.ts";
import type { Writable, WritableObject } from "../../wire/json-write.ts";
import { sectionEncoder } from "../encode-sections.ts";
import { asUserMessage } from "../instruction-text.ts";
import { joinTexts } from "../join-texts.ts";
import { inputObject } from "../json-objects.ts";
import type { GeminiQuirks } from "./quirks.ts";

/** For a call that this model did not make. Vertex takes only this one of the two that Google documents. */
const DUMMY_SIGNATURE = "skip_thought_signature_validator";

const OPENING = { role: "user", parts: [{ text: "Begin." }] };

const MEDIA_TYPES = new Map([
  ["png", "image/png"],
  ["webp", "image/webp"],
  ["gif", "image/gif"],
  ["pdf", "application/pdf"],
]);

type GeminiPart = WritableObject | RawJson;

type Content = { readonly role: "model" | "user"; readonly parts: GeminiPart[] };

interface Encoded {
  readonly parts: readonly GeminiPart[];
  readonly losses: readonly string[];
}

/** A step's responses get a content of their own: they must match its calls one for one. */
type Kind = "model" | "user" | "responses";

export function encodeContents(items: readonly Item[], quirks: GeminiQuirks, losses: Set<string>): Writable[] {
  const contents = encodeSections(items, quirks, losses);
  // A history must open with the user.
  return contents[0]?.role === "user" ? contents : [OPENING, ...contents];
}

const encodeSections = sectionEncoder((items, quirks: GeminiQuirks, losses) => {
  const contents = new Contents();
  const names = new Map<string, string>();
  for (const item of items) {
    if (item.type === "message") {
      const encoded = encodeMessage(item);
      for (const loss of encoded.losses) losses.add(loss);
      contents.add(isFromModel(item) ? "model" : "user", encoded.parts);
    } else if (item.type === "tool_call") {
      names.set(item.callId, item.name);
      // Only the current turn is checked, but signing the earlier ones too keeps the prefix the same as turns pass.
      const mustBeSigned = quirks.requiresSignatures && !contents.stepHasCall;
      contents.addCall(callPart(item, quirks.callIds, item.signature ?? (mustBeSigned ? DUMMY_SIGNATURE : undefined)));
    } else if (item.type === "tool_result") {
      const encoded = responseOf(item, names.get(item.callId), quirks);
      for (const loss of encoded.losses) losses.add(loss);
      contents.addResponse(encoded.parts, encoded.beside);
    } else if (item.wire?.protocol === "gemini") {
      contents.add("model", [item.wire.json]);
    } else if (item.type !== "reasoning") {
      losses.add(`item:${item.type === "unknown" ? item.name : item.type}`);
    }
  }
  return contents.finish();
});

class Contents {
  readonly #list: Content[] = [];
  #kind: Kind | undefined;
  #hasCall = false;
  /** Media that could not go inside its response, and follows the step's last one. */
  #waiting: GeminiPart[] = [];

  add(kind: Kind, parts: readonly GeminiPart[]): void {
    if (parts.length === 0) return;
    if (kind !== "responses") this.#release();
    if (kind !== this.#kind) {
      this.#list.push({ role: kind === "model" ? "model" : "user", parts: [] });
      this.#kind = kind;
      this.#hasCall = false;
    }
    for (const part of parts) this.#list.at(-1)?.parts.push(part);
  }

  get stepHasCall(): boolean {
    return this.#kind === "model" && this.#hasCall;
  }

  addCall(part: GeminiPart): void {
    this.add("model", [part]);
    this.#hasCall = true;
  }

  addResponse(parts: readonly GeminiPart[], media: readonly GeminiPart[]): void {
    this.add("responses", parts);
    for (const medium of media) this.#waiting.push(medium);
  }

  finish(): Content[] {
    this.#release();
    // A list that has grown has room to spare, and these are kept.
    return this.#list.map(({ role, parts }) => ({ role, parts: parts.slice() }));
  }

  #release(): void {
    if (this.#waiting.length > 0) this.add("user", this.#waiting.splice(0));
  }
}

function encodeMessage(message: Message): Encoded {
  const losses: string[] = [];
  const parts = joinedMap((isInstruction(message) ? asUserMessage(message) : message).parts, (part) =>
    encodePart(part, losses),
  );
  if (message.signature !== undefined) {
    parts.push({ ...(parts.pop() ?? { text: "" }), thoughtSignature: message.signature });
  }
  return { parts, losses };
}

function callPart(call: ToolCall, withId: boolean, thoughtSignature: string | undefined): WritableObject {
  const functionCall = { id: withId ? call.callId : undefined, name: call.name, args: inputObject(call.input) };
  return { functionCall, thoughtSignature };
}

/** A response repeats its call's name, which the result alone does not know. */
function responseOf(result: ToolResult, name: string | undefined, quirks: GeminiQuirks) {
  const losses: string[] = [];
  const parts = joinedMap(result.parts, (part) => encodePart(part, losses));
  const texts = joinedMap(parts, (part) => (part.text === undefined ? [] : [part.text as Text]));
  const inner = quirks.mediaInResults ? parts.filter((part) => part.inlineData !== undefined) : [];
  const beside = parts.filter((part) => part.text === undefined && !inner.includes(part));
  if (beside.length > 0) texts.push("[The result's attachments follow.]");
  const response = { [result.isError ? "error" : "output"]: joinTexts(texts, "\n") };
  const id = quirks.callIds ? result.callId : undefined;
  const functionResponse = { id, name, response, parts: inner.length > 0 ? inner : undefined };
  return { parts: [{ functionResponse }], beside, losses };
}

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
