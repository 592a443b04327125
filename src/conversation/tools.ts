import type { RawJson, Text } from "./text.ts";

interface ClientTool {
  readonly name: string;
  readonly namespace?: string;
  readonly description?: Text;
  /** Hidden from the model until a `tool_reference` names it. */
  readonly deferred?: boolean;
}

export interface FunctionTool extends ClientTool {
  readonly kind: "function";
  readonly schema?: RawJson;
  readonly strict?: boolean;
}

/** Takes free text instead of JSON. */
export interface CustomTool extends ClientTool {
  readonly kind: "custom";
  readonly grammar?: { readonly syntax: string; readonly definition: Text };
}

/** The client's own search for further tools. */
export interface ToolSearch extends ClientTool {
  readonly kind: "tool_search";
  readonly schema?: RawJson;
}

export interface WebSearch {
  readonly kind: "web_search";
  readonly allowedDomains?: readonly string[];
  readonly blockedDomains?: readonly string[];
  readonly maxUses?: number;
}

/** Any other tool that a provider runs or defines itself. `name` is its type in its protocol. */
export interface HostedTool {
  readonly kind: "hosted";
  readonly name: string;
}

export type CallableTool = FunctionTool | CustomTool | ToolSearch;
export type Tool = CallableTool | WebSearch | HostedTool;

export function isCallable(tool: Tool): tool is CallableTool {
  return tool.kind !== "web_search" && tool.kind !== "hosted";
}

export type ToolChoice =
  | { readonly type: "auto" | "none" | "required" }
  | { readonly type: "tool"; readonly name: string; readonly namespace?: string };
