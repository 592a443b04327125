import { opaque, type ReplyState } from "../issuer.ts";
import { type Json, object, parsed, string } from "../json.ts";
import type { Answer, CallOutput, Context, Output, Request, Writer } from "../protocol.ts";
import { deltas, eventFrame, searchResult } from "../protocol.ts";
import type { Stop, Usage } from "../types.ts";

export interface Manner {
  /** The reply's text is a summary, to be sealed in a compaction item. */
  compaction: boolean;
  /** The Codex backend's terminal event holds no items. */
  emptyOutput: boolean;
  /** Events that precede `response.created`. */
  preamble: Json[];
  finished(response: Json): void;
}

/** An item as it is announced, the events that fill it, and the item as it ends. */
type Lifecycle = [added: Json, events: Json[], done: Json];

const blob = () => `gAAAAA${opaque("base64url")}`;

export class ResponsesWriter implements Writer {
  readonly #context: Context;
  readonly #request: Request;
  readonly #state: ReplyState;
  readonly #manner: Manner;
  readonly #output: Json[] = [];
  #response: Json;
  #sequence = 0;
  #searched = false;

  constructor(context: Context, request: Request, state: ReplyState, manner: Manner) {
    this.#context = context;
    this.#request = request;
    this.#state = state;
    this.#manner = manner;
    this.#response = {
      id: context.issuer.id("resp"),
      object: "response",
      created_at: Math.floor(Date.now() / 1000),
      status: "in_progress",
      model: request.body.model,
      store: request.body.store ?? true,
      output: [],
      error: null,
      incomplete_details: null,
      usage: null,
    };
  }

  open(): string[] {
    const opening = ["response.created", "response.in_progress"].map((type) => ({ type, response: this.#response }));
    return this.#frames([...this.#manner.preamble, ...opening]);
  }

  item(output: Output): string[] {
    const [added, events, done] = this.#lifecycle(output);
    const output_index = this.#output.push(done) - 1;
    return this.#frames([
      { type: "response.output_item.added", output_index, item: added },
      ...events.map((event) => ({ ...event, type: `response.${event.type}`, item_id: done.id, output_index })),
      { type: "response.output_item.done", output_index, item: done },
    ]);
  }

  close(stop: Stop, usage: Usage): string[] {
    const status = stop === "end" ? "completed" : "incomplete";
    const reason = stop === "length" ? "max_output_tokens" : "content_filter";
    this.#response = {
      ...this.#response,
      status,
      output: this.#output,
      incomplete_details: stop === "end" ? null : { reason },
      usage: {
        input_tokens: usage.input,
        input_tokens_details: { cached_tokens: usage.cacheRead, cache_write_tokens: usage.cacheWrite },
        output_tokens: usage.output,
        output_tokens_details: { reasoning_tokens: usage.reasoning },
        total_tokens: usage.input + usage.output,
      },
    };
    this.#manner.finished(this.#response);
    const response = this.#manner.emptyOutput ? { ...this.#response, output: [] } : this.#response;
    return this.#frames([{ type: `response.${status}`, response }]);
  }

  fail({ body }: Answer): string[] {
    const { type, param: _, ...detail } = object(object(body).error);
    const error = { ...detail, code: detail.code ?? type };
    return this.#frames([{ type: "response.failed", response: { ...this.#response, status: "failed", error } }]);
  }

  body(): Json {
    return this.#response;
  }

  #frames(events: Json[]): string[] {
    return events.map((event) => eventFrame({ ...event, sequence_number: this.#sequence++ }));
  }

  #deltas(type: string, text: string, place: Json = {}): Json[] {
    return deltas(text, this.#context.options).map((delta) => ({ type: `${type}.delta`, ...place, delta }));
  }

  #lifecycle(output: Output): Lifecycle {
    switch (output.type) {
      case "reasoning":
        return this.#reasoning(output.text, output.redacted);
      case "text":
        return this.#manner.compaction ? this.#compaction(output.text) : this.#message(output.text);
      case "call":
        return this.#call(output);
      case "search":
        return this.#search(output.query);
    }
  }

  #reasoning(text: string, redacted: boolean): Lifecycle {
    const id = this.#context.issuer.id("rs");
    const encrypted_content = this.#state.issue(blob(), { itemId: id, text });
    // The blob in `output_item.added` may be partial, so a caller that keeps that copy is refused later.
    const added = { id, type: "reasoning", summary: [], encrypted_content: encrypted_content.slice(0, 24) };
    if (redacted || !text) return [added, [], { ...added, encrypted_content }];
    const part = { type: "summary_text", text };
    const place = { summary_index: 0 };
    const events = [
      { type: "reasoning_summary_part.added", ...place, part: { ...part, text: "" } },
      ...this.#deltas("reasoning_summary_text", text, place),
      { type: "reasoning_summary_text.done", ...place, text },
      { type: "reasoning_summary_part.done", ...place, part },
    ];
    return [added, events, { ...added, summary: [part], encrypted_content }];
  }

  #message(text: string): Lifecycle {
    const added = { id: this.#context.issuer.id("msg"), type: "message", role: "assistant", status: "in_progress" };
    const citation = { type: "url_citation", ...searchResult, start_index: 0, end_index: text.length };
    const part = { type: "output_text", text, annotations: this.#searched ? [citation] : [] };
    const place = { content_index: 0 };
    const events = [
      { type: "content_part.added", ...place, part: { ...part, text: "", annotations: [] } },
      ...this.#deltas("output_text", text, place),
      { type: "output_text.done", ...place, text },
      { type: "content_part.done", ...place, part },
    ];
    return [{ ...added, content: [] }, events, { ...added, status: "completed", content: [part] }];
  }

  #compaction(text: string): Lifecycle {
    const encrypted_content = this.#seal("compaction", blob(), text);
    const item = { id: this.#context.issuer.id("cmp"), type: "compaction", encrypted_content };
    return [item, [], item];
  }

  #call({ id: call_id, name, namespace, tool, args }: CallOutput): Lifecycle {
    const { issuer } = this.#context;
    if (tool?.kind === "tool_search") {
      const item = { id: issuer.id("tsc"), type: "tool_search_call", call_id, execution: "client" };
      const done = { ...item, status: "completed", arguments: parsed(args) };
      return [{ ...item, status: "in_progress", arguments: {} }, [], done];
    }
    this.#sealArguments(tool?.schema, args);
    const [prefix, type, field, stream] =
      tool?.kind === "custom"
        ? ["ctc", "custom_tool_call", "input", "custom_tool_call_input"]
        : ["fc", "function_call", "arguments", "function_call_arguments"];
    const item = { id: issuer.id(prefix), type, call_id, name, ...(namespace !== "functions" && { namespace }) };
    const events = [...this.#deltas(stream, args), { type: `${stream}.done`, [field]: args }];
    return [{ ...item, status: "in_progress", [field]: "" }, events, { ...item, status: "completed", [field]: args }];
  }

  /** An argument marked `encrypted` comes back as an `encrypted_content` part. It stays readable, for scripts. */
  #sealArguments(schema: unknown, args: string): void {
    for (const [name, value] of Object.entries(object(parsed(args)))) {
      const marked = object(object(object(schema).properties)[name]).encrypted === true;
      if (typeof value === "string" && (marked || name === "message")) this.#seal("argument", value, value);
    }
  }

  #seal(kind: "compaction" | "argument", value: string, text: string): string {
    const { account, body } = this.#request;
    return this.#context.issuer.issue({ value, kind, text, account, model: string(body.model) });
  }

  #search(query: string): Lifecycle {
    this.#searched = true;
    const item = { id: this.#context.issuer.id("ws"), type: "web_search_call" };
    const events = ["in_progress", "searching", "completed"].map((stage) => ({ type: `web_search_call.${stage}` }));
    const action = { type: "search", query, sources: [{ type: "url", url: searchResult.url }] };
    return [{ ...item, status: "in_progress" }, events, { ...item, status: "completed", action }];
  }
}
