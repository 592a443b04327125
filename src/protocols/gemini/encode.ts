import type { ModelRequest, Settings } from "../../conversation/request.ts";
import type { Tool, ToolChoice } from "../../conversation/tools.ts";
import { memoizeWith } from "../../memo/memoize.ts";
import { type WritableObject, writeJson } from "../../wire/json-write.ts";
import { jsonInstruction, splitInstructions } from "../instruction-text.ts";
import { objectSchema } from "../json-objects.ts";
import { budgetOf, effortOf, nearestEffort } from "../thinking-budget.ts";
import { encodeContents } from "./encode-contents.ts";
import type { GeminiQuirks } from "./quirks.ts";

const MAX_STOP_SEQUENCES = 5;

export function encodeBody(request: ModelRequest, quirks: GeminiQuirks): { body: WritableObject; losses: string[] } {
  const { settings } = request;
  const { system, items } = splitInstructions(request);
  const tools = encodeTools(request.tools, quirks.combinesTools);
  const losses = new Set(tools.losses);
  const format = tools.json === undefined || quirks.combinesTools ? settings.format : undefined;
  if (settings.format !== undefined && format === undefined) {
    system.push(jsonInstruction(settings.format));
    losses.add("parameter:format");
  }
  if (tools.hasFunctions && settings.parallelToolCalls === false) losses.add("parameter:parallel_tool_calls");
  if (settings.verbosity !== undefined) losses.add("parameter:verbosity");
  if ((settings.stop?.length ?? 0) > MAX_STOP_SEQUENCES) losses.add("parameter:stop");
  const body = {
    systemInstruction: system.length > 0 ? { parts: system.map((text) => ({ text })) } : undefined,
    tools: tools.json,
    toolConfig: tools.hasFunctions ? toolConfig(settings.toolChoice, tools.searches) : undefined,
    generationConfig: {
      // Zero would mean no limit.
      maxOutputTokens: clamp(settings.maxOutputTokens, 1, quirks.maxOutputTokens),
      temperature: settings.temperature,
      topP: settings.topP,
      topK: settings.topK,
      stopSequences: settings.stop?.length ? settings.stop.slice(0, MAX_STOP_SEQUENCES) : undefined,
      responseMimeType: format && "application/json",
      responseJsonSchema: format?.type === "schema" ? format.schema : undefined,
      thinkingConfig: thinkingConfig(settings, quirks, losses),
    },
    contents: encodeContents(items, quirks, losses),
  };
  return { body, losses: [...losses] };
}

function clamp(value: number | undefined, least: number, most: number): number | undefined {
  return value === undefined ? undefined : Math.min(Math.max(value, least), most);
}

const encodeTools = memoizeWith((tools: readonly Tool[], combines: boolean) => {
  // `parameters` knows only a few keywords; `parametersJsonSchema` takes a schema as it is.
  const functionDeclarations = tools.flatMap((tool) => {
    if (tool.kind !== "function") return [];
    return { name: tool.name, description: tool.description, parametersJsonSchema: objectSchema(tool.schema) };
  });
  const hasFunctions = functionDeclarations.length > 0;
  const search = combines || !hasFunctions ? tools.find((tool) => tool.kind === "web_search") : undefined;
  const losses = tools.flatMap((tool) => {
    if (tool.kind === "function") return tool.strict ? "tool:strict" : [];
    if (tool !== search) return `tool:${tool.kind === "hosted" ? tool.name : tool.kind}`;
    return search.allowedDomains?.length || search.blockedDomains?.length ? "parameter:search_domains" : [];
  });
  const list = [...(hasFunctions ? [{ functionDeclarations }] : []), ...(search ? [{ googleSearch: {} }] : [])];
  return { json: list.length > 0 ? writeJson(list) : undefined, hasFunctions, searches: search !== undefined, losses };
});

function toolConfig(choice: ToolChoice | undefined, searches: boolean): WritableObject | undefined {
  // Gemini refuses search beside functions unless it may show its searches in the reply.
  const includeServerSideToolInvocations = searches || undefined;
  if (choice === undefined || choice.type === "auto")
    return searches ? { includeServerSideToolInvocations } : undefined;
  const allowedFunctionNames = choice.type === "tool" ? [choice.name] : undefined;
  const functionCallingConfig = { mode: choice.type === "none" ? "NONE" : "ANY", allowedFunctionNames };
  return { functionCallingConfig, includeServerSideToolInvocations };
}

function thinkingConfig({ reasoning }: Settings, { thinking }: GeminiQuirks, losses: Set<string>) {
  if (reasoning === undefined) return undefined;
  const off = reasoning.effort === "none";
  if (thinking === undefined) {
    if (!off) losses.add("parameter:reasoning");
    return undefined;
  }
  const includeThoughts = !off && reasoning.summary !== false;
  if ("levels" in thinking) {
    const effort = effortOf(reasoning);
    return { includeThoughts, thinkingLevel: effort && nearestEffort(effort, thinking.levels)?.toUpperCase() };
  }
  return {
    includeThoughts,
    thinkingBudget: clamp(budgetOf(reasoning), thinking.smallestBudget, thinking.largestBudget),
  };
}
