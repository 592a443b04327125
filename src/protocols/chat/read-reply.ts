import type { Frame, LateReasoning, ReplyEvent, StopReason, Usage } from "../../conversation/events.ts";
import type { Failure } from "../../conversation/failure.ts";
import { type OutputItem, textMessage } from "../../conversation/items.ts";
import { asFields, asList, asString, type Fields, parseJson } from "../../wire/unknown.ts";
import type { ReplyReader } from "../codec.ts";
import { malformed, STREAM_CUT } from "../reply-failures.ts";
import { type Chunk, flawIn, relayable, saysMore, toChunk, without } from "./chunk.ts";
import { classifyInStream } from "./failures.ts";
import { OpeningThought, type Split } from "./opening-thought.ts";
import { REASONING_KEYS, SEAL_KEYS, StreamedReasoning } from "./reasoning.ts";
import { StreamedCalls } from "./streamed-calls.ts";
import { readUsage } from "./usage.ts";

const EARLY_STOPS = new Map<string, StopReason>([
  ["length", "length"],
  ["max_tokens", "length"],
  ["model_length", "context_full"],
  ["content_filter", "refusal"],
]);

/** The second is DeepSeek's. */
const FAILED_STOPS = new Map<string, Failure>([
  ["error", { kind: "provider_error", message: "The provider ended its reply with an error." }],
  ["insufficient_system_resource", { kind: "overloaded", message: "The provider ran out of capacity mid-reply." }],
]);

/**
 * A Chat reply is one message whose members grow side by side, and nothing marks the end of any of them. So its items
 * end together, when the reply does. The exception is reasoning on its way to another protocol, which must close before
 * the text opens; any that arrives after that becomes a second item.
 */
export class ChatReader implements ReplyReader {
  usage: Usage | undefined;
  readonly #relay: boolean;
  readonly #calls = new StreamedCalls();
  readonly #sources = new Map<string, string | undefined>();
  #state: "waiting" | "started" | "ended" = "waiting";
  #nextIndex = 0;
  #preamble: Frame | undefined;
  /** It has no index while it is held back behind the text. */
  #reasoning: { index?: number; streamed: StreamedReasoning } | undefined;
  /** The reasoning that ended when the text began. Any that comes later is added to it too. */
  #opening: { index: number; streamed: StreamedReasoning } | undefined;
  readonly #thought = new OpeningThought();
  #message: { index: number; text: string } | undefined;
  #refused = false;
  #finishReason: string | undefined;
  /** OpenRouter finishes with `tool_calls` even after half a call, and gives the model's own reason beside that. */
  #ranOut = false;
  /** The finishing chunk and the usage chunk, as one. */
  #ending: Fields = {};

  constructor(relay: boolean) {
    this.#relay = relay;
  }

  read(frame: Frame, events: ReplyEvent[]): void {
    if (this.#state === "ended" || frame.data === "") return;
    const body = asFields(parseJson(frame.data));
    if (body !== undefined) this.#readChunk(toChunk(frame, body), events);
    else if (frame.data.trim() === "[DONE]" || this.#finishReason !== undefined) this.finish(events);
    else this.#fail(malformed("an event is not a JSON object").failure, events);
  }

  finish(events: ReplyEvent[]): void {
    if (this.#state === "ended") return;
    if (this.#ranOut && this.#calls.hasUnfinished) {
      this.#finishReason = "length";
      this.#ending = {
        ...this.#ending,
        choices: [{ ...asFields(asList(this.#ending.choices)[0]), finish_reason: "length" }],
      };
    }
    const early = EARLY_STOPS.get(this.#finishReason ?? "");
    if (this.#finishReason === undefined) {
      this.#fail(STREAM_CUT, events);
    } else if (early === undefined && this.#calls.hasNameless)
      this.#fail(malformed("a tool call has no name").failure, events);
    else this.#end(early, events);
  }

  #readChunk(chunk: Chunk, events: ReplyEvent[]): void {
    const { body, choice, delta } = chunk;
    // Kimi reports usage inside the choice.
    const usage = body.usage ?? choice?.usage;
    this.usage = readUsage(usage) ?? this.usage;
    const finishReason = asString(choice?.finish_reason) || undefined;
    const failure = classifyInStream(chunk) ?? FAILED_STOPS.get(finishReason ?? "") ?? this.#takeCalls(chunk);
    if (failure !== undefined) {
      this.#fail(failure, events);
      return;
    }
    if (this.#state === "waiting" && choice === undefined && !body.id) {
      // Azure opens with its filter's verdict on the prompt, in a chunk that belongs to no reply yet.
      this.#preamble = chunk.frame;
      return;
    }
    if (this.#state === "waiting") this.#start(body, events);
    this.#readContent(chunk, events);
    if (delta.annotations) this.#takeCitations(delta.annotations);
    this.#finishReason = finishReason ?? this.#finishReason;
    if (finishReason) this.#ranOut ||= /^(max_|length)/i.test(String(choice?.native_finish_reason));
    if (this.#relay && (finishReason || usage)) {
      const choices = finishReason ? [{ ...choice, index: 0, delta: {}, logprobs: undefined }] : this.#ending.choices;
      this.#ending = { ...this.#ending, ...body, choices, usage: usage ?? this.#ending.usage };
    }
  }

  #takeCalls(chunk: Chunk): Failure | undefined {
    let flaw = flawIn(chunk);
    for (const piece of asList(chunk.delta.tool_calls)) flaw ??= this.#calls.add(piece);
    return flaw === undefined ? undefined : malformed(flaw).failure;
  }

  #start(body: Fields, events: ReplyEvent[]): void {
    this.#state = "started";
    const id = asString(body.id);
    if (!this.#relay) {
      events.push({ type: "start", id });
      return;
    }
    const choices = [{ index: 0, delta: { role: "assistant", content: "" }, finish_reason: null }];
    const data = JSON.stringify({
      ...asFields(parseJson(this.#preamble?.data ?? "")),
      ...body,
      choices,
      usage: undefined,
    });
    events.push({ type: "start", id, frame: { data } });
  }

  #readContent(chunk: Chunk, events: ReplyEvent[]): void {
    const { delta } = chunk;
    const text = (asString(delta.content) ?? "") + (asString(delta.refusal) ?? "");
    const reasons = StreamedReasoning.isIn(delta);
    if (delta.refusal) this.#refused = true;
    if (reasons && text !== "") {
      const keys = [...REASONING_KEYS, ...SEAL_KEYS];
      const choice = { index: 0, finish_reason: null };
      const body = { ...chunk.body, choices: [choice] };
      this.#readReasoning(
        { ...chunk, body, choice, delta: Object.fromEntries(keys.map((key) => [key, delta[key]])) },
        events,
      );
      this.#readText(text, without(chunk, keys), events);
    } else if (reasons) this.#readReasoning(chunk, events);
    else if (text !== "") this.#readText(text, chunk, events);
    else if (this.#relay && saysMore(chunk)) events.push({ type: "other", frame: relayable(chunk) });
  }

  #openReasoning(events: ReplyEvent[]): { index?: number; streamed: StreamedReasoning } {
    if (this.#reasoning === undefined) {
      const isHeld = !this.#relay && this.#message !== undefined;
      const index = isHeld ? undefined : this.#open({ type: "reasoning", text: [] }, events);
      this.#reasoning = { index, streamed: new StreamedReasoning() };
    }
    return this.#reasoning;
  }

  #readReasoning(chunk: Chunk, events: ReplyEvent[]): void {
    const { index, streamed } = this.#openReasoning(events);
    const text = streamed.add(chunk.delta, chunk.hasThinkingParts);
    this.#opening?.streamed.add(chunk.delta, chunk.hasThinkingParts);
    const frame = this.#relay ? relayable(chunk) : undefined;
    if (index !== undefined && text !== "") events.push({ type: "delta", index, text, frame });
    else if (frame !== undefined) events.push({ type: "other", index, frame });
  }

  /** A Chat client gets the text as the server wrote it, tags and all. */
  #readText(text: string, chunk: Chunk, events: ReplyEvent[]): void {
    if (this.#relay) this.#addText(text, relayable(chunk), events);
    else this.#addSplit(this.#thought.add(text), events);
  }

  #addSplit({ thought, text }: Split, events: ReplyEvent[]): void {
    if (this.#thought.taken !== "" && this.#message === undefined) {
      const { index = 0, streamed } = this.#openReasoning(events);
      streamed.addFromText(thought, this.#thought.taken);
      if (thought !== "") events.push({ type: "delta", index, text: thought });
    }
    if (text !== "") this.#addText(text, undefined, events);
  }

  #addText(text: string, frame: Frame | undefined, events: ReplyEvent[]): void {
    if (this.#message === undefined) {
      if (!this.#relay && this.#reasoning?.index !== undefined) {
        this.#opening = { index: this.#reasoning.index, streamed: this.#reasoning.streamed };
        this.#endReasoning(events);
      }
      this.#message = { index: this.#open({ type: "message", role: "assistant", parts: [] }, events), text: "" };
    }
    this.#message.text += text;
    events.push({ type: "delta", index: this.#message.index, text, frame });
  }

  #takeCitations(annotations: unknown): void {
    for (const annotation of asList(annotations)) {
      const citation = asFields(asFields(annotation)?.url_citation);
      const url = asString(citation?.url);
      if (url !== undefined && !this.#relay) this.#sources.set(url, asString(citation?.title));
    }
  }

  #end(early: StopReason | undefined, events: ReplyEvent[]): void {
    this.#addSplit(this.#thought.finish(), events);
    if (this.#reasoning?.index !== undefined) this.#endReasoning(events);
    if (this.#message !== undefined) {
      events.push({ type: "item_end", index: this.#message.index, item: textMessage("assistant", this.#message.text) });
    }
    const calls = this.#calls.items(early !== undefined);
    const late = calls.length === 0 ? this.#takeLate() : undefined;
    this.#endReasoning(events);
    if (this.#sources.size > 0) {
      const item = { type: "search", sources: [...this.#sources].map(([url, title]) => ({ url, title })) } as const;
      events.push({ type: "item_end", index: this.#open(item, events), item });
    }
    for (const item of calls) events.push({ type: "item_end", index: this.#open(item, events), item });
    // Ollama finishes with `stop` even after calls.
    const stop = early ?? (calls.length > 0 ? "tool_calls" : this.#refused ? "refusal" : "stop");
    const frame = this.#relay ? { data: JSON.stringify(this.#ending) } : undefined;
    this.#state = "ended";
    events.push({ type: "end", stop, usage: this.usage, frame, late });
  }

  /** Reasoning that no call follows belongs to the text before it. A client is shown it only if it can be read. */
  #takeLate(): LateReasoning[] | undefined {
    if (this.#reasoning === undefined) return undefined;
    const { index, streamed } = this.#opening ?? this.#reasoning;
    if (this.#reasoning.streamed.text === "") this.#reasoning = undefined;
    return [{ index, item: streamed.item() }];
  }

  #endReasoning(events: ReplyEvent[]): void {
    if (this.#reasoning === undefined) return;
    let { index, streamed } = this.#reasoning;
    if (index === undefined) {
      index = this.#open({ type: "reasoning", text: [] }, events);
      if (streamed.text !== "") events.push({ type: "delta", index, text: streamed.text });
    }
    events.push({ type: "item_end", index, item: streamed.item() });
    this.#reasoning = undefined;
  }

  #open(item: OutputItem, events: ReplyEvent[]): number {
    const index = this.#nextIndex++;
    events.push({ type: "item_start", index, item });
    return index;
  }

  #fail(failure: Failure, events: ReplyEvent[]): void {
    this.#state = "ended";
    events.push({ type: "failed", failure });
  }
}
