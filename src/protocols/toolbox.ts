import type { Item, Part, ToolCall, ToolResult } from "../conversation/items.ts";
import { RawJson } from "../conversation/text.ts";
import { type CallableTool, type FunctionTool, isCallable, type Tool } from "../conversation/tools.ts";
import { Attached } from "../memo/attached.ts";
import { memoizeWith } from "../memo/memoize.ts";
import { digest } from "../wire/digest.ts";
import { writeJson } from "../wire/json-write.ts";
import { asFields, asString, parseJson } from "../wire/unknown.ts";
import { itemsWithTools } from "./declared-tools.ts";

const LEGAL_NAME = /^[A-Za-z_][\w-]{0,63}$/;
const FREE_TEXT = RawJson.of(
  '{"type":"object","properties":{"input":{"type":"string","description":"The raw input, not JSON."}},"required":["input"]}',
);
const NO_TOOLS: readonly Tool[] = [];

interface Named {
  readonly name: string;
  readonly namespace?: string;
}

/** Codex calls the tools of its `functions` namespace by their bare names. */
const qualifier = ({ namespace }: Named) => (namespace === undefined || namespace === "functions" ? "" : namespace);
const identity = (tool: Named) => `${qualifier(tool)}\0${tool.name}`;

/** Depends on nothing but the tool's own name, so that it is the same on every turn. */
function legalName(tool: Named, taken?: ReadonlyMap<string, unknown>): string {
  const joined = qualifier(tool) ? `${qualifier(tool)}__${tool.name}` : tool.name;
  if (LEGAL_NAME.test(joined) && !taken?.has(joined)) return joined;
  const cleaned = joined.replace(/[^\w-]/g, "_").replace(/^(?=[\d-])/, "_");
  return `${cleaned.slice(0, 55)}_${digest(identity(tool)).slice(0, 8)}`;
}

/** A client's tools, wherever it declared them, as the plain functions that every protocol has, and the way back. */
export class Toolbox {
  static readonly #latest = new Attached<readonly Tool[], Toolbox>();
  readonly tools: readonly Tool[];
  readonly #sources: readonly (readonly Tool[])[];
  readonly #variant: string;
  readonly #defers: boolean;
  readonly #byFlatName = new Map<string, CallableTool>();
  readonly #flatNames = new Map<string, string>();

  /** The same object for as long as the tools are, so that work memoized on it is reused. */
  static of(declared: readonly Tool[], items: readonly Item[], defers: boolean): Toolbox {
    const sources = declared.length > 0 ? [declared] : [];
    const referenced: string[] = [];
    for (const item of itemsWithTools(items)) {
      if (item.tools !== undefined) sources.push(item.tools);
      if (item.type === "tools") continue;
      for (const part of item.parts) if (part.type === "tool_reference") referenced.push(part.name);
    }
    const variant = `${defers} ${referenced}`;
    const [first = NO_TOOLS] = sources;
    const latest = Toolbox.#latest.get(first);
    if (latest !== undefined && latest.#variant === variant && latest.#isFrom(sources)) return latest;
    const toolbox = new Toolbox(sources, referenced, defers, variant);
    Toolbox.#latest.set(first, toolbox);
    return toolbox;
  }

  private constructor(sources: readonly (readonly Tool[])[], referenced: string[], defers: boolean, variant: string) {
    this.#sources = sources;
    this.#variant = variant;
    this.#defers = defers;
    const tools: Tool[] = [];
    for (const source of sources) {
      for (const tool of source) {
        if (!isCallable(tool)) tools.push(tool);
        if (!isCallable(tool) || this.#flatNames.has(identity(tool))) continue;
        const name = legalName(tool, this.#byFlatName);
        this.#byFlatName.set(name, tool);
        this.#flatNames.set(identity(tool), name);
        // What a tool search found has been revealed by that.
        const revealed = source !== sources[0] || referenced.includes(tool.name);
        if (defers || !tool.deferred || revealed) tools.push(asFunction(tool, name, defers && tool.deferred === true));
      }
    }
    this.tools = tools;
  }

  nameOf(tool: Named): string {
    return this.#flatNames.get(identity(tool)) ?? legalName(tool);
  }

  flatten(item: ToolCall | ToolResult): Item {
    return this.#isFlat(item) ? item : flattened(item, this);
  }

  /** A target's call, as the client declared the tool. One to a tool that was never declared stays as it is. */
  unflatten(call: ToolCall): ToolCall {
    const tool = this.#byFlatName.get(call.name);
    if (tool === undefined) return call;
    const { kind, name } = tool;
    const freeText = kind === "custom" ? asString(asFields(parseJson(String(call.input)))?.input) : undefined;
    return { ...call, kind, name, namespace: qualifier(tool) || undefined, input: freeText ?? call.input };
  }

  /** How a target learns that a tool has become callable. */
  reference(tool: Named): Part {
    const name = this.nameOf(tool);
    const known = this.#byFlatName.get(name);
    if (this.#defers && known?.deferred) return { type: "tool_reference", name };
    return { type: "text", text: `The tool ${name} is now available.` };
  }

  #isFlat(item: ToolCall | ToolResult): boolean {
    if ((item.kind ?? "function") !== "function") return false;
    if (item.type === "tool_result") return !item.parts.some(({ type }) => type === "tool_reference");
    return item.namespace === undefined && this.nameOf(item) === item.name;
  }

  #isFrom(sources: readonly (readonly Tool[])[]): boolean {
    return sources.length === this.#sources.length && sources.every((source, at) => source === this.#sources[at]);
  }
}

function asFunction(tool: CallableTool, name: string, deferred: boolean): FunctionTool {
  const common = { kind: "function", name, description: tool.description, deferred: deferred || undefined } as const;
  if (tool.kind === "function") return { ...common, schema: tool.schema, strict: tool.strict };
  if (tool.kind === "tool_search") return { ...common, schema: tool.schema };
  const { grammar, description = "" } = tool;
  const rule =
    grammar && `\n\nThe \`input\` argument must follow this ${grammar.syntax} grammar:\n${grammar.definition}`;
  return { ...common, description: `${description}${rule ?? ""}`, schema: FREE_TEXT };
}

const flattened = memoizeWith((item: ToolCall | ToolResult, toolbox: Toolbox): Item => {
  if (item.type === "tool_call") {
    const name = toolbox.nameOf(item);
    const input = item.kind === "custom" ? writeJson({ input: item.input }).toString() : item.input;
    return { ...item, kind: "function", name, namespace: undefined, input, wire: undefined };
  }
  const found = item.tools?.filter(isCallable).map((tool) => toolbox.reference(tool)) ?? [];
  const parts = [
    ...item.parts.map((part) => (part.type === "tool_reference" ? toolbox.reference(part) : part)),
    ...found,
  ];
  if (item.kind === "tool_search" && parts.length === 0) parts.push({ type: "text", text: "No tool matches." });
  return { ...item, kind: "function", tools: undefined, parts, wire: undefined };
});
