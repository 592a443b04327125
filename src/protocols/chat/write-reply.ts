import type { ContentEvent, Delta, End, Failed, Frame, Start, StopReason } from "../../conversation/events.ts";
import { type OutputItem, type ToolCall, textOf } from "../../conversation/items.ts";
import type { ClientRequest } from "../../conversation/request.ts";
import { Json } from "../../wire/json.ts";
import { asFields, asList, asString, type Fields, parseJson } from "../../wire/unknown.ts";
import type { ReplyWriter } from "../codec.ts";
import { streamError } from "./failures.ts";
import { foldChunks } from "./fold-chunks.ts";
import { writeUsage } from "./usage.ts";

const FINISH_REASONS: Record<StopReason, string> = {
  stop: "stop",
  stop_sequence: "stop",
  pause: "stop",
  tool_calls: "tool_calls",
  length: "length",
  context_full: "length",
  refusal: "content_filter",
};

type Field = "content" | "reasoning_content";

export class ChatWriter implements ReplyWriter {
  readonly #wantsUsage: boolean;
  /** Kept only for a client that did not ask for a stream. */
  readonly #written: Frame[] | undefined;
  #envelope: Fields;
  /** The envelope's JSON, left open for the choices. */
  #opening = "";
  #quotedId = "";
  /** `part` is the latest that has had a delta. */
  readonly #open = new Map<number, { field: Field; part?: number }>();
  readonly #begun = new Set<Field>();
  #calls = 0;

  constructor({ model, stream, request }: ClientRequest, { token, now }: { token: string; now: number }) {
    const options = Json.parse(request.wire?.members.get("stream_options") ?? "null");
    this.#wantsUsage = !stream || (options.kind === "object" && options.get("include_usage")?.boolean() === true);
    this.#written = stream ? undefined : [];
    this.#envelope = {
      id: `chatcmpl-${token}`,
      object: "chat.completion.chunk",
      created: Math.floor(now / 1000),
      model,
    };
  }

  write(event: Start | ContentEvent | End | Failed, frames: Frame[]): void {
    const first = frames.length;
    this.#write(event, frames);
    this.#written?.push(...frames.slice(first));
  }

  keepAlive(frames: Frame[]): void {
    frames.push(this.#chunk({}));
  }

  body(): string {
    return foldChunks(this.#written ?? []);
  }

  #write(event: Start | ContentEvent | End | Failed, frames: Frame[]): void {
    switch (event.type) {
      case "start":
        frames.push(this.#start(event));
        break;
      case "item_start":
        if (event.item.type === "message") this.#open.set(event.index, { field: "content" });
        if (event.item.type === "reasoning") this.#open.set(event.index, { field: "reasoning_content" });
        break;
      case "delta":
        this.#delta(event, frames);
        break;
      case "item_end":
        this.#endItem(event.index, event.item, frames);
        break;
      case "other":
        frames.push(this.#relay(event.frame));
        break;
      case "end":
        this.#end(event, frames);
        break;
      case "failed":
        frames.push({ data: streamError(event.failure) });
    }
  }

  #start({ frame }: Start): Frame {
    const own = asFields(parseJson(frame?.data ?? "")) ?? {};
    const { id, object, created, model } = this.#envelope;
    this.#envelope = { id: own.id || id, object, created: own.created || created, model: own.model || model };
    this.#opening = JSON.stringify(this.#envelope).slice(0, -1);
    this.#quotedId = JSON.stringify(this.#envelope.id);
    if (frame === undefined) return this.#chunk({ role: "assistant", content: "" });
    return { data: JSON.stringify({ ...own, ...this.#envelope }) };
  }

  #delta({ index, part = 0, text, frame }: Omit<Delta, "type">, frames: Frame[]): void {
    const item = this.#open.get(index);
    if (item === undefined || text === "") return;
    // A message has one text, so a blank line parts two. Providers split one text into parts at each citation.
    const isNew = item.part === undefined || (item.field === "reasoning_content" && item.part !== part);
    const isOwnReasoning = frame !== undefined && item.field === "reasoning_content";
    if (isNew && this.#begun.has(item.field) && !isOwnReasoning) frames.push(this.#chunk({ [item.field]: "\n\n" }));
    item.part = part;
    this.#begun.add(item.field);
    frames.push(frame === undefined ? this.#chunk({ [item.field]: text }) : this.#relay(frame));
  }

  #endItem(index: number, item: OutputItem, frames: Frame[]): void {
    const cameWhole = this.#open.get(index)?.part === undefined;
    if (item.type === "message" && cameWhole) this.#delta({ index, text: textOf(item.parts) }, frames);
    if (item.type === "reasoning" && cameWhole) this.#delta({ index, text: item.text.join("\n\n") }, frames);
    if (item.type === "tool_call") frames.push(this.#chunk({ tool_calls: [writeCall(item, this.#calls++)] }));
    if (item.type === "search" && item.sources.length > 0) {
      const annotations = item.sources.map(({ url, title = url }) => {
        return { type: "url_citation", url_citation: { url, title, start_index: 0, end_index: 0 } };
      });
      frames.push(this.#chunk({ annotations }));
    }
    this.#open.delete(index);
  }

  #end({ stop, usage, frame }: End, frames: Frame[]): void {
    const { choices, usage: ownUsage, ...rest } = asFields(parseJson(frame?.data ?? "")) ?? {};
    const choice = asFields(asList(choices)[0]);
    const envelope = { ...rest, ...this.#envelope };
    const finish_reason = finishReason(asString(choice?.finish_reason) ?? FINISH_REASONS[stop], this.#calls > 0);
    frames.push({
      data: JSON.stringify({ ...envelope, choices: [{ ...choice, index: 0, delta: {}, finish_reason }] }),
    });
    if (this.#wantsUsage && usage !== undefined) {
      frames.push({ data: JSON.stringify({ ...envelope, choices: [], usage: writeUsage(usage, asFields(ownUsage)) }) });
    }
    frames.push({ data: "[DONE]" });
  }

  #chunk(delta: Fields): Frame {
    return { data: `${this.#opening},"choices":[{"index":0,"delta":${JSON.stringify(delta)},"finish_reason":null}]}` };
  }

  /** A later attempt's chunks carry another id. */
  #relay(frame: Frame): Frame {
    if (frame.data.includes(this.#quotedId)) return frame;
    return { data: JSON.stringify({ ...asFields(parseJson(frame.data)), ...this.#envelope }) };
  }
}

/** It must agree with the calls that the client got, which may be fewer than the model made. */
function finishReason(given: string, hasCalls: boolean): string {
  if (given !== "stop" && given !== "tool_calls") return given;
  return hasCalls ? "tool_calls" : "stop";
}

function writeCall({ callId: id, kind, name, input, wire }: ToolCall, index: number): Fields {
  if (wire?.protocol === "chat") return { index, ...asFields(parseJson(wire.json.toString())), id };
  if (kind === "custom") return { index, id, type: "custom", custom: { name, input } };
  return { index, id, type: "function", function: { name, arguments: input } };
}
