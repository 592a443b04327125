import type { Frame, LateReasoning, ReplyEvent, StopReason, Usage } from "../../conversation/events.ts";
import type { Failure } from "../../conversation/failure.ts";
import type { Reasoning } from "../../conversation/items.ts";
import type { ModelRequest } from "../../conversation/request.ts";
import { Json } from "../../wire/json.ts";
import { type WritableObject, writeJson } from "../../wire/json-write.ts";
import { asFields, asList, asNumber, asString, type Fields, parseJson } from "../../wire/unknown.ts";
import type { ReplyReader } from "../codec.ts";
import { plain } from "../members.ts";
import { malformed, readingFailure, STREAM_CUT } from "../reply-failures.ts";
import { classifyError } from "./classify.ts";
import { decodeItem, itemType } from "./decode-items.ts";
import { type Channel, checkIndex, OpenItem } from "./open-item.ts";
import { completeFrames, withIndexes } from "./terse.ts";
import { readUsage } from "./usage.ts";

const ADDED = "response.output_item.added";
const DONE = "response.output_item.done";
/** How far an item's index may run ahead of the count of items. */
const MAX_GAP = 1024;
const MAX_EARLY_FRAMES = 64;

/** The type of item that each kind of text delta belongs to, and the list that it adds to. */
const TEXT_DELTAS = new Map<string, readonly [type: string, channel: Channel]>([
  ["response.output_text.delta", ["message", "content"]],
  ["response.refusal.delta", ["message", "content"]],
  ["response.reasoning_summary_text.delta", ["reasoning", "summary"]],
  ["response.reasoning_text.delta", ["reasoning", "content"]],
]);

/** Steps that a terse server skips are filled in, with frames of our own, so that every item starts and ends. */
export class ResponsesReader implements ReplyReader {
  usage: Usage | undefined;
  readonly #relay: boolean;
  readonly #unary: boolean;
  readonly #looseSummary: boolean;
  readonly #open = new Map<number, OpenItem>();
  readonly #ended = new Set<number>();
  /** Frames that came before `response.created`, which SDKs want first. */
  readonly #early: Frame[] = [];
  #events: ReplyEvent[] = [];
  #state: "waiting" | "started" | "over" = "waiting";
  #called = false;
  /** Finished reasoning by its index, and how much of it had finished before the last text or call did. */
  readonly #reasoning = new Map<number, Reasoning>();
  #followed: number | undefined;

  constructor(relay: boolean, request: ModelRequest) {
    this.#relay = relay;
    this.#unary = request.compaction === "endpoint";
    const options = asFields(plain(request.wire?.members.get("stream_options")));
    this.#looseSummary = options?.reasoning_summary_delivery !== undefined;
  }

  read(frame: Frame, events: ReplyEvent[]): void {
    if (this.#state === "over" || frame.data === "[DONE]" || frame.data === "") return;
    this.#events = events;
    try {
      const event = asFields(parseJson(frame.data));
      if (event === undefined) throw malformed("an event is not a JSON object");
      if (this.#unary) this.#compacted(event, frame);
      else this.#dispatch(asString(event.type) ?? frame.event ?? (event.error ? "error" : ""), event, frame);
    } catch (error) {
      this.#fail(readingFailure(error));
    }
  }

  finish(events: ReplyEvent[]): void {
    if (this.#state === "over") return;
    this.#events = events;
    this.#fail(STREAM_CUT);
  }

  #dispatch(type: string, event: Fields, frame: Frame): void {
    const text = TEXT_DELTAS.get(type);
    if (text !== undefined) {
      this.#text(type, text, event, frame);
      return;
    }
    const response = asFields(event.response);
    if (response?.usage) this.usage = readUsage(response.usage);
    switch (type) {
      case "response.created":
        this.#start(response, frame);
        break;
      case ADDED: {
        const output_index = this.#newIndex(event);
        this.#add(output_index, Json.parse(frame.data).need("item"), withIndexes(frame, event, { output_index }));
        break;
      }
      case DONE:
        this.#done(event, Json.parse(frame.data).need("item"), frame);
        break;
      case "response.completed":
      case "response.incomplete":
      case "response.done":
      case "response.failed":
        this.#end(type, response ?? {}, frame);
        break;
      case "error":
        this.#fail(classifyError(asFields(event.error) ?? event, asNumber(event.status)), frame);
        break;
      default:
        this.#other(type, event, frame);
    }
  }

  #start(response?: Fields, frame?: Frame): void {
    if (this.#state !== "waiting") return;
    this.#state = "started";
    this.#events.push({ type: "start", id: asString(response?.id), frame: this.#relayed(frame) });
    for (const early of this.#early) this.#events.push({ type: "other", frame: early });
  }

  #newIndex(event: Fields): number {
    const count = this.#open.size + this.#ended.size;
    const index = checkIndex(event.output_index ?? count, count + MAX_GAP);
    if (this.#open.has(index) || this.#ended.has(index)) throw malformed("two items share an index");
    return index;
  }

  #freeIndex(): number {
    return Math.max(-1, ...this.#open.keys(), ...this.#ended) + 1;
  }

  #find(event: Fields, id = event.item_id): OpenItem | undefined {
    if (event.output_index !== undefined) return this.#open.get(event.output_index as number);
    return [...this.#open.values()].findLast(({ item }) => id === undefined || item.id === undefined || item.id === id);
  }

  #add(index: number, json: Json, frame?: Frame): OpenItem {
    const open = new OpenItem(index, json);
    this.#start();
    this.#open.set(index, open);
    this.#events.push({
      type: "item_start",
      index,
      item: open.item,
      frame: this.#itemFrame(ADDED, index, json, frame),
    });
    return open;
  }

  #text(name: string, [type, channel]: readonly [string, Channel], event: Fields, frame: Frame): void {
    let open = this.#find(event);
    if (open === undefined) {
      if (this.#looseSummary && channel === "summary") return;
      const empty = type === "message" ? { role: "assistant", content: [] } : { summary: [] };
      open = this.#add(this.#newIndex(event), jsonOf({ id: asString(event.item_id), type, ...empty }));
      open.announced = false;
    }
    if (open.type !== type) throw malformed("a delta belongs to another type of item");
    const part = open.append(channel, event);
    if (part === undefined) {
      this.#other(name, event, frame);
      return;
    }
    const completed = this.#completed(open, name, event, frame);
    this.#events.push({ type: "delta", index: open.index, part, text: event.delta as string, frame: completed });
  }

  /** The frame to relay for an event of an open item. Any that must come before it go out now. */
  #completed(open: OpenItem, type: string, event: Fields, frame: Frame): Frame | undefined {
    if (!this.#relay) return undefined;
    const frames = completeFrames(open, type, event, frame);
    const own = frames.pop();
    for (const earlier of frames) this.#events.push({ type: "other", index: open.index, frame: earlier });
    return own;
  }

  #done(event: Fields, json: Json, frame?: Frame): void {
    const open = this.#find(event, json.get("id")?.string()) ?? this.#add(this.#newIndex(event), json);
    const item = open.finish(json, this.#looseSummary);
    // A client would run the call at once, with half of its input.
    if (item.type === "tool_call" && json.get("status")?.string() === "incomplete") return;
    const { index } = open;
    this.#open.delete(index);
    this.#ended.add(index);
    this.#called ||= item.type === "tool_call";
    if (item.type === "reasoning") this.#reasoning.set(index, item);
    if (item.type === "message" || item.type === "tool_call") this.#followed = this.#reasoning.size;
    if (!this.#relay)
      for (const [part, text] of open.unstreamed(item)) this.#events.push({ type: "delta", index, part, text });
    const placed = frame && withIndexes(frame, event, { output_index: index });
    this.#events.push({ type: "item_end", index, item, frame: this.#itemFrame(DONE, index, json, placed) });
  }

  #other(type: string, event: Fields, given: Frame): void {
    for (const key of ["content_index", "summary_index"]) if (event[key] !== undefined) checkIndex(event[key], MAX_GAP);
    const ofItem = event.output_index !== undefined || event.item_id !== undefined;
    const open = ofItem ? this.#find(event) : undefined;
    if (open === undefined && event.output_index !== undefined)
      checkIndex(event.output_index, this.#ended.size + MAX_GAP);
    const frame = (open && this.#completed(open, type, event, given)) ?? given;
    const text = asString(event.delta);
    if (open?.item.type === "tool_call" && text !== undefined) {
      this.#events.push({ type: "delta", index: open.index, text, frame: this.#relayed(frame) });
    } else if (this.#relay && this.#state === "started")
      this.#events.push({ type: "other", index: open?.index, frame });
    else if (this.#relay && this.#early.length < MAX_EARLY_FRAMES) this.#early.push(frame);
  }

  #end(type: string, response: Fields, frame: Frame): void {
    if (type === "response.failed" || response.status === "failed") {
      this.#fail(classifyError(asFields(response.error) ?? {}), frame);
      return;
    }
    const incomplete = type === "response.incomplete" || response.status === "incomplete";
    if (!incomplete) this.#endHosted(response, frame);
    const unended = [...this.#open.values()];
    if (!incomplete && unended.some(({ announced }) => announced)) throw malformed("an item never ended");
    this.#start(response);
    // A server that has no events for items lists them here, and may have streamed their text.
    if (this.#ended.size === 0 && !unended.some(({ announced }) => announced) && asList(response.output).length > 0) {
      for (const item of Json.parse(frame.data).need("response").need("output").list()) {
        const streamed = [...this.#open.values()].find((open) => open.type === itemType(item));
        this.#done({ output_index: streamed?.index ?? this.#freeIndex() }, item);
      }
    }
    for (const open of [...this.#open.values()]) {
      const item = open.salvage(incomplete ? "incomplete" : "completed");
      if (item !== undefined) this.#done({ output_index: open.index }, jsonOf(item));
    }
    const stop = incomplete ? incompleteStop(response) : this.#completeStop(response);
    this.#stop(stop, frame, this.#lateReasoning(response, incomplete));
  }

  /** OpenAI may finish what it runs itself, such as the listing of an MCP server's tools, only in the last event. */
  #endHosted(response: Fields, frame: Frame): void {
    for (const { index, item } of [...this.#open.values()]) {
      const at = asList(response.output).findIndex(
        (listed) => item.id !== undefined && asFields(listed)?.id === item.id,
      );
      if (at < 0 || (item.type !== "unknown" && item.type !== "search")) continue;
      this.#done({ output_index: index }, Json.parse(frame.data).need("response").need("output").list()[at] as Json);
    }
  }

  /** Azure may give a blob only in the last event, and OpenRouter finishes reasoning after the text that it led to. */
  #lateReasoning(response: Fields, incomplete: boolean): LateReasoning[] | undefined {
    const late = [...this.#reasoning].flatMap(([index, item], at): LateReasoning[] => {
      const trails = at >= (this.#followed ?? 0);
      if (trails && (incomplete || this.#followed === undefined)) return [];
      const listed = asList(response.output).map(asFields);
      const final = listed.find((one) => one?.id === item.id && one?.type === "reasoning");
      if (item.seal === undefined && asString(final?.encrypted_content)) {
        return [{ index, item: decodeItem(jsonOf(final as WritableObject)) as Reasoning }];
      }
      // A client of this protocol sends sealed reasoning back by itself, wherever that stands.
      return trails && !(this.#relay && item.seal !== undefined) ? [{ index, item }] : [];
    });
    return late.length > 0 ? late : undefined;
  }

  #completeStop(response: Fields): StopReason {
    if (this.#called) return "tool_calls";
    return response.end_turn === false ? "pause" : "stop";
  }

  /** The reply also repeats the user's messages, which are not the model's output. */
  #compacted(reply: Fields, frame: Frame): void {
    this.usage = readUsage(reply.usage);
    const error = asFields(reply.error);
    if (error !== undefined) {
      this.#fail(classifyError(error));
      return;
    }
    this.#start(reply);
    const output = Json.parse(frame.data).need("output").list();
    for (const item of output) if (itemType(item).startsWith("compaction")) this.#done({}, item);
    this.#stop("stop", frame);
  }

  #stop(stop: StopReason, frame: Frame, late?: LateReasoning[]): void {
    this.#state = "over";
    this.#events.push({ type: "end", stop, usage: this.usage, frame: this.#relayed(frame), late });
  }

  #fail(failure: Failure, frame?: Frame): void {
    this.#state = "over";
    this.#events.push({ type: "failed", failure, frame: this.#relayed(frame) });
  }

  #relayed(frame: Frame | undefined): Frame | undefined {
    return this.#relay ? frame : undefined;
  }

  #itemFrame(type: string, index: number, item: Json, frame: Frame | undefined): Frame | undefined {
    if (!this.#relay) return undefined;
    return (
      frame ?? { event: type, data: writeJson({ type, output_index: index, item, sequence_number: 0 }).toString() }
    );
  }
}

function jsonOf(item: WritableObject): Json {
  return Json.parse(writeJson(item), "item");
}

function incompleteStop(response: Fields): StopReason {
  return asFields(response.incomplete_details)?.reason === "content_filter" ? "refusal" : "length";
}
