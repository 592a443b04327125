import { opaque, type ReplyState } from "../issuer.ts";
import { type Json, object, parsed } from "../json.ts";
import type { Answer, CallOutput, Context, Output, Writer } from "../protocol.ts";
import { deltas, searchResult } from "../protocol.ts";
import type { Stop, Usage } from "../types.ts";
import { versionOf } from "./check.ts";

const frame = (data: unknown) => `data: ${JSON.stringify(data)}\r\n\r\n`;

/** A reply that reasoned is signed once: on its first call or, with no call, on an empty last part. */
export class GeminiWriter implements Writer {
  readonly #context: Context;
  readonly #state: ReplyState;
  readonly #model: string;
  readonly #showsThoughts: boolean;
  readonly #id: string;
  readonly #parts: Json[] = [];
  readonly #queries: string[] = [];
  #thought: string | undefined;
  #signed = false;
  #promptTokenCount = 0;
  #body: Json = {};

  constructor(context: Context, state: ReplyState, model: string, showsThoughts: boolean) {
    this.#context = context;
    this.#state = state;
    this.#model = model;
    this.#showsThoughts = showsThoughts;
    this.#id = context.issuer.id("response");
  }

  open(usage: Usage): string[] {
    this.#promptTokenCount = usage.input;
    return [];
  }

  item(output: Output): string[] {
    switch (output.type) {
      case "reasoning":
        this.#thought = output.text;
        return this.#showsThoughts && !output.redacted ? this.#text(output.text, { thought: true }) : [];
      case "text":
        return this.#text(output.text, {});
      case "call":
        return this.#call(output);
      case "search":
        this.#queries.push(output.query);
        return [];
    }
  }

  close(stop: Stop, usage: Usage): string[] {
    const last = { text: "", ...this.#signature() };
    if ("thoughtSignature" in last) this.#parts.push(last);
    const grounding = {
      webSearchQueries: this.#queries,
      groundingChunks: [{ web: { uri: searchResult.url, title: searchResult.title } }],
    };
    const ending = {
      finishReason: { end: "STOP", length: "MAX_TOKENS", filtered: "SAFETY" }[stop],
      ...(this.#queries.length > 0 && { groundingMetadata: grounding }),
    };
    const counts = {
      promptTokenCount: usage.input,
      cachedContentTokenCount: usage.cacheRead || undefined,
      candidatesTokenCount: usage.output - usage.reasoning || undefined,
      thoughtsTokenCount: usage.reasoning || undefined,
      totalTokenCount: usage.input + usage.output,
    };
    this.#body = this.#chunk(this.#parts, ending, counts);
    return [frame(this.#chunk([last], ending, counts))];
  }

  fail({ body }: Answer): string[] {
    return [frame(body)];
  }

  body(): Json {
    return this.#body;
  }

  #text(text: string, flags: Json): string[] {
    this.#parts.push({ text, ...flags });
    return deltas(text, this.#context.options).map((piece) => frame(this.#chunk([{ text: piece, ...flags }])));
  }

  #call({ id, name, args }: CallOutput): string[] {
    // The older models give their calls no id.
    const functionCall = { ...(versionOf(this.#model) >= 3 && { id }), name, args: object(parsed(args)) };
    const part = { functionCall, ...this.#signature() };
    this.#parts.push(part);
    this.#signed = true;
    return [frame(this.#chunk([part]))];
  }

  #signature(): Json {
    if (this.#signed || this.#thought === undefined) return {};
    return { thoughtSignature: this.#state.issue(opaque(), { text: this.#thought }) };
  }

  #chunk(parts: Json[], ending: Json = {}, counts?: Json): Json {
    return {
      candidates: [{ content: { role: "model", parts }, index: 0, ...ending }],
      usageMetadata: counts ?? { promptTokenCount: this.#promptTokenCount, totalTokenCount: this.#promptTokenCount },
      modelVersion: this.#model,
      responseId: this.#id,
    };
  }
}
