import type { Passage } from "../../store/records/capture.ts";
import { digest } from "../../wire/digest.ts";
import { asFields, asList, asString, type Fields, parseJson } from "../../wire/unknown.ts";
import { HISTORY_MEMBERS } from "./parts.ts";

/*
 * Reads a request of any protocol for display. The codecs are no use here: they refuse what is malformed, which is just
 * what a user wants to look at, and none of them reads a request to Gemini.
 */

/** `json` is what it was read from, less any cache breakpoint. */
export type Read = Passage & { readonly json: string };

type Content = Pick<Read, "kind" | "text" | "json" | "name" | "role">;

/** In the order in which a provider builds its prompt, after the settings. */
export const SECTIONS = ["settings", "tools", "instructions", "history"] as const;

const INSTRUCTIONS = new Set(["system", "instructions", "systemInstruction"]);
const ROLES: Readonly<Record<string, Passage["role"]>> = {
  ...{ system: "system", developer: "system", user: "user" },
  ...{ assistant: "assistant", model: "assistant", tool: "tool" },
};

export function passagesOf(body: string): Read[] {
  const members = Object.entries(asFields(parseJson(body)) ?? {});
  const all = members.flatMap(([name, value]): Read[] => {
    if (name === "tools" && Array.isArray(value)) return value.flatMap(toolsIn);
    if (INSTRUCTIONS.has(name)) {
      return contentsOf(asFields(value)?.parts ?? value).map((text) => ({
        ...text,
        section: "instructions",
        role: "system",
      }));
    }
    if (HISTORY_MEMBERS.has(name)) return historyOf(Array.isArray(value) ? value : [{ role: "user", content: value }]);
    return [{ section: "settings", kind: "setting", name, text: JSON.stringify(value), json: JSON.stringify(value) }];
  });
  return all.sort((a, b) => SECTIONS.indexOf(a.section) - SECTIONS.indexOf(b.section));
}

function toolsIn(value: unknown): Read[] {
  const tool = asFields(value) ?? {};
  const inner = tool.functionDeclarations ?? tool.tools;
  if (Array.isArray(inner)) return inner.flatMap(toolsIn);
  const own = asFields(tool.function) ?? tool;
  const schema = own.parameters ?? own.input_schema ?? own.parametersJsonSchema ?? own.format;
  const text = [asString(own.description), JSON.stringify(schema)].filter(Boolean).join("\n");
  const name = asString(own.name ?? own.type) ?? Object.keys(own)[0];
  return [{ section: "tools", kind: "tool", name, text, json: jsonOf(tool) }];
}

/** The system messages that open a history are its instructions. */
function historyOf(entries: readonly unknown[]): Read[] {
  let section: Passage["section"] = "instructions";
  return entries.flatMap((value, position) => {
    const entry = asFields(value) ?? {};
    const role = ROLES[asString(entry.role) ?? ""];
    if (entry.type === "additional_tools") return toolsIn(entry).map((tool) => ({ ...tool, position }));
    if (role !== "system") section = "history";
    return (role ? contentsOfMessage(entry) : [contentOf(value)]).map((content) => ({
      role,
      ...content,
      section,
      position,
    }));
  });
}

function contentsOfMessage(message: Fields): Content[] {
  if (message.role === "tool") return [{ kind: "tool_result", text: textIn(message.content), json: jsonOf(message) }];
  const { reasoning_content, reasoning, reasoning_details: details } = message;
  const thought = reasoning_content || reasoning || details;
  return [
    ...(thought ? [{ kind: "reasoning", text: textIn(thought), json: jsonOf(details ?? thought) } as const] : []),
    ...contentsOf(message.content ?? message.parts),
    ...asList(message.tool_calls).map(contentOf),
  ];
}

function contentsOf(content: unknown): Content[] {
  return content ? (Array.isArray(content) ? content : [content]).map(contentOf) : [];
}

/** A Responses item, a Messages block, a Chat part or call, or a Gemini part. */
function contentOf(value: unknown): Content {
  const block = asFields(value) ?? { text: value };
  const type = asString(block.type) ?? "";
  const json = jsonOf(value);
  if (/thinking|^reasoning$/.test(type) || block.thought) {
    const text = textIn(block.thinking ?? block.text ?? [...asList(block.summary), ...asList(block.content)]);
    return { kind: "reasoning", role: "assistant", text, json };
  }
  const call = /_call$|tool_use$/.test(type) ? block : asFields(block.function ?? block.functionCall);
  if (call !== undefined) {
    const input = call.arguments ?? call.input ?? call.args ?? call.action;
    return { kind: "tool_call", role: "assistant", name: asString(call.name) ?? type, text: unwrapped(input), json };
  }
  const result = /_output$|tool_result$/.test(type) ? block : asFields(block.functionResponse);
  if (result !== undefined) {
    const text = result.response ? unwrapped(result.response) : textIn(result.output ?? result.content);
    return { kind: "tool_result", role: "tool", text, json };
  }
  // Claude Code turns a string into a block when it puts a breakpoint on it, and back again later.
  if (typeof block.text === "string") return { kind: "text", text: block.text, json: JSON.stringify(block.text) };
  if (/image|file|document|audio/.test(type) || block.inlineData || block.fileData) {
    const data = (json.match(/[\w+/]{16,}/g) ?? []).reduce(
      (longest, run) => (run.length > longest.length ? run : longest),
      "",
    );
    return {
      kind: "media",
      text: `${/image/.test(json.slice(0, 200)) ? "image" : "file"} ${digest(data).slice(0, 8)}`,
      json,
    };
  }
  return { kind: "other", name: type || undefined, text: json, json };
}

function textIn(content: unknown): string {
  if (!Array.isArray(content)) return typeof content === "string" ? content : (JSON.stringify(content) ?? "");
  return content.flatMap((part) => asString(asFields(part)?.text ?? asFields(part)?.summary) ?? []).join("\n");
}

/** Arguments as compact JSON. Free text that a protocol wraps in an object is shown bare, as other protocols have it. */
function unwrapped(input: unknown): string {
  const value = (typeof input === "string" && asFields(parseJson(input))) || input;
  const [only, ...others] = Object.entries(asFields(value) ?? {});
  const isWrapper = only !== undefined && others.length === 0 && /^(input|output|error)$/.test(only[0]);
  return textIn(isWrapper && typeof only[1] === "string" ? only[1] : value);
}

function jsonOf(value: unknown): string {
  const fields = asFields(value);
  return JSON.stringify(fields ? { ...fields, cache_control: undefined } : value) ?? "";
}
