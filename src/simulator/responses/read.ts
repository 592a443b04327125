import type { Binding } from "../issuer.ts";
import { type Json, object, objects, parsed, string } from "../json.ts";
import { badBlob, openaiRefusal } from "../openai-errors.ts";
import { type Context, entry, type Presented, type Request } from "../protocol.ts";
import type { Entry, Prompt, Tool } from "../types.ts";
import { isCall, isOutput, typeOf } from "./check.ts";

const family = (model: string) => /^gpt-[\d.]+/.exec(model)?.[0] ?? model;

/** Reads input items into a prompt, verifying each opaque value on the way. */
export class InputReader {
  readonly presented: Presented[] = [];
  readonly #context: Context;
  readonly #request: Request;
  #refusal: Error | undefined;

  constructor(context: Context, request: Request) {
    this.#context = context;
    this.#request = request;
  }

  read(items: Json[]): Prompt {
    const { body } = this.#request;
    const history = items.flatMap((item) => this.#entry(item) ?? []);
    if (this.#refusal) {
      this.#context.issuer.excuse(this.presented.map(({ value }) => value));
      throw this.#refusal;
    }
    if (body.instructions) history.unshift(entry("system", { text: string(body.instructions) }));
    const offered = [body, ...items].flatMap((holder) => objects(holder.tools));
    return {
      model: string(body.model),
      history,
      tools: offered.flatMap((tool) => toolsOf(tool)),
      search: offered.some((tool) => string(tool.type).startsWith("web_search")),
      compaction: items.at(-1)?.type === "compaction_trigger",
      outputSchema: object(object(body.text).format).schema,
    };
  }

  #entry(item: Json): Entry | undefined {
    const id = string(item.call_id);
    if (isCall(item)) {
      const args = typeof item.arguments === "string" ? parsed(item.arguments) : (item.arguments ?? item.input);
      const namespace = string(item.namespace) || undefined;
      return entry("assistant", { calls: [{ id, name: string(item.name) || "tool_search", namespace, args }] });
    }
    if (isOutput(item)) {
      const { text, media } = this.#content(item.output ?? JSON.stringify(item.tools));
      return entry("tool", { results: [{ id, text }], media });
    }
    switch (typeOf(item)) {
      case "message": {
        const role = item.role === "user" || item.role === "assistant" ? item.role : "system";
        return entry(role, this.#content(item.content));
      }
      case "agent_message":
        return entry("user", this.#content(item.content));
      case "reasoning":
        return entry("assistant", { state: this.#reasoning(item) });
      case "compaction":
        return entry("user", { text: this.#verify(item, "compaction")?.text ?? "" });
      default:
        return undefined;
    }
  }

  #content(content: unknown): { text: string; media: number } {
    if (typeof content === "string") return { text: content, media: 0 };
    const parts = objects(content);
    for (const part of parts) if (part.file_id) this.#file(string(part.file_id));
    const texts = parts.map((part) =>
      part.type === "encrypted_content" ? this.#verify(part, "argument")?.text : string(part.text ?? part.refusal),
    );
    const media = parts.filter((part) => part.type === "input_image" || part.type === "input_file").length;
    return { text: texts.filter(Boolean).join("\n"), media };
  }

  #file(id: string): void {
    const { account } = this.#request;
    if (this.#context.issuer.receive(id, `file ${id}`, account)?.account === account) return;
    this.#refusal ??= openaiRefusal(`No such File object: ${id}`, "input", undefined, 404);
  }

  #reasoning(item: Json): string[] {
    if (!item.encrypted_content) return [];
    const binding = this.#verify(item, "reasoning");
    if (binding && family(binding.model) !== family(string(this.#request.body.model))) {
      this.#context.tally.note("silentDrops", `reasoning of ${binding.model} was left out for another model family`);
    }
    return [string(item.encrypted_content)];
  }

  /** Holds the first refusal back, so that every foreign value in the request is counted. */
  #verify(holder: Json, kind: Binding["kind"]): Binding | undefined {
    const { issuer, rules } = this.#context;
    const { account } = this.#request;
    const value = string(holder.encrypted_content);
    const where = holder.id ? `for item ${holder.id}` : `${value.slice(0, 4)}...${value.slice(-4)}`;
    this.presented.push({ value, where });
    const binding = issuer.receive(value, `${kind} ${where}`, account);
    if (binding?.kind !== kind) this.#refusal ??= badBlob(where);
    else if (binding.account !== account && (kind !== "reasoning" || rules.reasoningBoundToAccount)) {
      this.#refusal ??= badBlob(where, "organization_id did not match the target organization");
    } else if (kind === "reasoning" && holder.id && holder.id !== binding.itemId) {
      this.#refusal ??= badBlob(where, "item_id did not match the target item id");
    }
    return binding;
  }
}

function toolsOf(tool: Json, namespace?: string): Tool[] {
  const { type: kind, parameters: schema } = tool;
  if (kind === "namespace") return objects(tool.tools).flatMap((inner) => toolsOf(inner, string(tool.name)));
  if (kind !== "function" && kind !== "custom" && kind !== "tool_search") return [];
  return [{ name: string(tool.name) || kind, namespace, kind, description: string(tool.description), schema }];
}
