import { opaque, type ReplyState } from "../issuer.ts";
import { type Json, object, string } from "../json.ts";
import type { Answer, CallOutput, Context, Output, Writer } from "../protocol.ts";
import { dataFrame, deltas, searchResult } from "../protocol.ts";
import type { Stop, Usage } from "../types.ts";
import type { Habits } from "./flavours.ts";

export class ChatWriter implements Writer {
  readonly #context: Context;
  readonly #habits: Habits;
  readonly #state: ReplyState;
  readonly #wantsUsage: boolean;
  readonly #envelope: Json;
  readonly #message: Json = { role: "assistant", content: null };
  readonly #calls: Json[] = [];
  readonly #details: Json[] = [];
  #body: Json = {};

  constructor(context: Context, habits: Habits, request: Json, state: ReplyState) {
    this.#context = context;
    this.#habits = habits;
    this.#state = state;
    this.#wantsUsage = object(request.stream_options).include_usage === true;
    this.#envelope = {
      id: context.issuer.id("chatcmpl"),
      object: "chat.completion.chunk",
      created: Math.floor(Date.now() / 1000),
      model: request.model,
    };
  }

  open(): string[] {
    const openings = {
      comment: ": OPENROUTER PROCESSING\n\n",
      empty_choices: dataFrame({ id: "", object: "", created: 0, model: "", choices: [], prompt_filter_results: [] }),
    };
    const { opensWith } = this.#habits;
    return [...(opensWith ? [openings[opensWith]] : []), this.#chunk({ role: "assistant", content: "" })];
  }

  item(output: Output): string[] {
    return this.#deltas(output).map((delta) => this.#chunk(delta));
  }

  close(stop: Stop, { input, output, cacheRead, reasoning }: Usage): string[] {
    const { wholeCalls, reportsTimings } = this.#habits;
    const natural = this.#calls.length > 0 && !wholeCalls ? "tool_calls" : "stop";
    const finish_reason = { end: natural, length: "length", filtered: "content_filter" }[stop];
    const usage = {
      prompt_tokens: input,
      completion_tokens: output,
      total_tokens: input + output,
      prompt_tokens_details: { cached_tokens: cacheRead },
      completion_tokens_details: { reasoning_tokens: reasoning },
    };
    const timings = reportsTimings ? { timings: { prompt_n: input, predicted_n: output } } : {};
    const choices = [{ index: 0, message: this.#message, finish_reason }];
    this.#body = { ...this.#envelope, object: "chat.completion", choices, usage, ...timings };
    return [
      this.#chunk({}, finish_reason, timings),
      ...(this.#wantsUsage ? [dataFrame({ ...this.#envelope, choices: [], usage })] : []),
      "data: [DONE]\n\n",
    ];
  }

  fail({ body }: Answer): string[] {
    return [this.#habits.signsReasoning ? this.#chunk({ content: "" }, "error", object(body)) : dataFrame(body)];
  }

  body(): Json {
    return this.#body;
  }

  #chunk(delta: Json, finish_reason: string | null = null, more: Json = {}): string {
    return dataFrame({ ...this.#envelope, choices: [{ index: 0, delta, finish_reason }], ...more });
  }

  #append(field: string, text: string): Json[] {
    this.#message[field] = string(this.#message[field]) + text;
    return deltas(text, this.#context.options).map((piece) => ({ [field]: piece }));
  }

  #deltas(output: Output): Json[] {
    switch (output.type) {
      case "reasoning":
        return this.#habits.signsReasoning ? this.#signed(output.text, output.redacted) : this.#plain(output.text);
      case "text":
        return this.#append("content", output.text);
      case "call":
        return this.#call(output).map((call) => ({ tool_calls: [call] }));
      case "search": {
        const url_citation = { ...searchResult, start_index: 0, end_index: 0 };
        this.#message.annotations = [{ type: "url_citation", url_citation }];
        return [{ annotations: this.#message.annotations }];
      }
    }
  }

  /** A message has one reasoning field, so a later thought extends the value that must come back. */
  #plain(text: string): Json[] {
    const field = this.#habits.reasoningField;
    if (!field || !text) return [];
    const earlier = string(this.#message[field]);
    this.#state.issue(earlier + text, { text: earlier + text }, earlier);
    return this.#append(field, text);
  }

  #signed(text: string, redacted: boolean): Json[] {
    const signature = this.#state.issue(opaque(), { text: redacted ? "" : text });
    const place = { format: "anthropic-claude-v1", index: this.#details.length };
    const detail = { type: "reasoning.text", ...place };
    const sealed = { type: "reasoning.encrypted", ...place, data: signature };
    this.#details.push(redacted ? sealed : { ...detail, text, signature });
    this.#message.reasoning_details = this.#details;
    if (redacted) return [{ reasoning_details: [sealed] }];
    const pieces = this.#append("reasoning", text);
    return [
      ...pieces.map(({ reasoning }) => ({ reasoning, reasoning_details: [{ ...detail, text: reasoning }] })),
      { reasoning_details: [{ ...detail, signature }] },
    ];
  }

  #call({ id, name, args }: CallOutput): Json[] {
    const whole = { id, type: "function", function: { name, arguments: args } };
    const index = this.#calls.push(whole) - 1;
    this.#message.tool_calls = this.#calls;
    if (this.#habits.wholeCalls) return [{ index: 0, ...whole }];
    const blank = this.#habits.repeatsNulls ? null : undefined;
    return [
      { index, ...whole, function: { name, arguments: "" } },
      ...deltas(args, this.#context.options).map((piece) => {
        return { index, id: blank, function: { name: blank, arguments: piece } };
      }),
    ];
  }
}
