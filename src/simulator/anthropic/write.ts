import { opaque, type ReplyState } from "../issuer.ts";
import { type Json, object, parsed } from "../json.ts";
import type { Answer, Context, Output, Request, Writer } from "../protocol.ts";
import { deltas, eventFrame, searchResult } from "../protocol.ts";
import type { Stop, Usage } from "../types.ts";
import type { Prefix } from "./thinking.ts";

/** A block as it starts, the deltas that fill it, and the block as it ends. */
type Lifecycle = [start: Json, deltas: Json[], done: Json];

export class MessagesWriter implements Writer {
  readonly #context: Context;
  readonly #request: Request;
  readonly #state: ReplyState;
  readonly #prefix: Prefix;
  readonly #content: Json[] = [];
  #message: Json;

  constructor(context: Context, request: Request, state: ReplyState, prefix: Prefix, report: Json) {
    this.#context = context;
    this.#request = request;
    this.#state = state;
    this.#prefix = prefix;
    const identity = { id: context.issuer.id("msg"), type: "message", role: "assistant", model: request.body.model };
    this.#message = { ...identity, content: [], stop_reason: null, stop_sequence: null, ...report };
  }

  open(usage: Usage): string[] {
    const message = { ...this.#message, usage: { ...inputUsage(usage), output_tokens: 1 } };
    return [{ type: "message_start", message }, { type: "ping" }].map(eventFrame);
  }

  item(output: Output): string[] {
    return this.#blocks(output).flatMap(([content_block, filling, done]) => {
      const index = this.#content.push(done) - 1;
      this.#prefix.add("assistant", done);
      return [
        { type: "content_block_start", index, content_block },
        ...filling.map((delta) => ({ type: "content_block_delta", index, delta })),
        { type: "content_block_stop", index },
      ].map(eventFrame);
    });
  }

  close(stop: Stop, usage: Usage): string[] {
    const natural = this.#count("tool_use") > 0 ? "tool_use" : "end_turn";
    const delta = {
      stop_reason: { end: natural, length: "max_tokens", filtered: "refusal" }[stop],
      stop_sequence: null,
    };
    const searches = this.#count("server_tool_use");
    const late = {
      output_tokens: usage.output,
      output_tokens_details: { thinking_tokens: usage.reasoning },
      ...(searches > 0 && { server_tool_use: { web_search_requests: searches } }),
    };
    this.#message = { ...this.#message, ...delta, content: this.#content, usage: { ...inputUsage(usage), ...late } };
    return [{ type: "message_delta", delta, usage: late }, { type: "message_stop" }].map(eventFrame);
  }

  fail({ body }: Answer): string[] {
    return [eventFrame(object(body))];
  }

  body(): Json {
    return this.#message;
  }

  #count(type: string): number {
    return this.#content.filter((block) => block.type === type).length;
  }

  #deltas(type: string, field: string, text: string): Json[] {
    return deltas(text, this.#context.options).map((piece) => ({ type, [field]: piece }));
  }

  #blocks(output: Output): Lifecycle[] {
    switch (output.type) {
      case "reasoning":
        return [this.#thinking(output.text, output.redacted)];
      case "text":
        return [this.#text(output.text)];
      case "call":
        return [this.#toolUse({ type: "tool_use", id: output.id, name: output.name }, output.args)];
      case "search": {
        const id = this.#context.issuer.id("srvtoolu");
        const hit = { type: "web_search_result", ...searchResult, encrypted_content: opaque(), page_age: null };
        const result = { type: "web_search_tool_result", tool_use_id: id, content: [hit] };
        const use = { type: "server_tool_use", id, name: "web_search" };
        return [this.#toolUse(use, JSON.stringify({ query: output.query })), [result, [], result]];
      }
    }
  }

  #thinking(thought: string, redacted: boolean): Lifecycle {
    const thinking = redacted || object(this.#request.body.thinking).display === "omitted" ? "" : thought;
    const signature = this.#state.issue(opaque(), { text: thinking, prefix: this.#prefix.mark });
    const sealed = { type: "redacted_thinking", data: signature };
    if (redacted) return [sealed, [], sealed];
    const filling = [...this.#deltas("thinking_delta", "thinking", thinking), { type: "signature_delta", signature }];
    return [{ type: "thinking", thinking: "", signature: "" }, filling, { type: "thinking", thinking, signature }];
  }

  #text(text: string): Lifecycle {
    const start = { type: "text", text: "" };
    const filling = this.#deltas("text_delta", "text", text);
    if (this.#count("server_tool_use") === 0) return [start, filling, { ...start, text }];
    const citation = {
      type: "web_search_result_location",
      ...searchResult,
      cited_text: text,
      encrypted_index: opaque(),
    };
    return [start, [{ type: "citations_delta", citation }, ...filling], { ...start, text, citations: [citation] }];
  }

  #toolUse(block: Json, args: string): Lifecycle {
    // A call with no arguments streams one empty delta, not "{}".
    const filling = [
      { type: "input_json_delta", partial_json: "" },
      ...this.#deltas("input_json_delta", "partial_json", args === "{}" ? "" : args),
    ];
    return [{ ...block, input: {} }, filling, { ...block, input: object(parsed(args)) }];
  }
}

function inputUsage({ input, cacheRead, cacheWrite }: Usage): Json {
  return {
    input_tokens: input - cacheRead - cacheWrite,
    cache_creation_input_tokens: cacheWrite,
    cache_read_input_tokens: cacheRead,
  };
}
