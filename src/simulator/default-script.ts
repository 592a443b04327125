import { object, objects } from "./json.ts";
import type { Prompt, Reply, View } from "./types.ts";

const excerpt = (text: string) => (text.length > 400 ? `${text.slice(0, 400)}…` : text);

/** What the user typed, without the tagged context and project notes that agents send in the user's name. */
export function typedTexts({ history }: Prompt): string[] {
  return history
    .filter((entry) => entry.role === "user" && !entry.text.startsWith("# AGENTS.md"))
    .map((entry) => entry.text.replace(/<([a-z]+[-_ ][\w -]+)>[\s\S]*?<\/\1>/g, "").trim())
    .filter(Boolean);
}

/** Whether this is a provider's own compaction, or the last message asks for a summary of the conversation. */
export function asksForSummary(view: View): boolean {
  if (view.compaction) return true;
  const last = view.history.findLastIndex((entry) => entry.role === "assistant");
  const asked = view.history.slice(last + 1).findLast((entry) => entry.role === "user")?.text ?? "";
  const typed = asked.replace(/<system-reminder>[\s\S]*?<\/system-reminder>/g, "");
  return /\bsummari[sz]e\b|\b(create|write|produce)\b[^.\n]{0,60}\bsummary\b/i.test(typed);
}

export function summaryOf(view: Prompt): string {
  return `Summary of the conversation so far. It began with: ${excerpt(typedTexts(view)[0] ?? "")}`;
}

/** Answers in words and never calls a tool, so it is safe to put in front of a real agent. */
export function defaultScript(view: View): Reply {
  if (view.outputSchema) return JSON.stringify(exampleOf(view.outputSchema));
  if (asksForSummary(view)) return summaryOf(view);
  const result = view.results.at(-1);
  if (result) return `The tool answered: ${excerpt(result.text)}`;
  return `This is a simulated ${view.model}. You said: ${excerpt(typedTexts(view).at(-1) ?? "")}`;
}

function exampleOf(value: unknown): unknown {
  const schema = object(value);
  if (Array.isArray(schema.enum)) return schema.enum[0];
  if (schema.anyOf) return exampleOf(objects(schema.anyOf)[0]);
  const examples: Record<string, unknown> = { string: "simulated", number: 1, integer: 1, boolean: true, array: [] };
  const type = String([schema.type].flat()[0]).toLowerCase();
  if (type !== "object") return examples[type] ?? null;
  return Object.fromEntries(Object.entries(object(schema.properties)).map(([key, inner]) => [key, exampleOf(inner)]));
}
