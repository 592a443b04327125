import type { End, Frame, ItemEnd, ReplyEvent, Usage } from "../../conversation/events.ts";
import type { Failure } from "../../conversation/failure.ts";
import { type OutputItem, type Search, textOf } from "../../conversation/items.ts";
import { Json } from "../../wire/json.ts";
import { patchJson, writeJson } from "../../wire/json-write.ts";
import { asFields, asList, asString, type Fields, parseJson } from "../../wire/unknown.ts";
import type { ReplyReader } from "../codec.ts";
import { malformed, readingFailure, STREAM_CUT } from "../reply-failures.ts";
import { asStream } from "./as-stream.ts";
import { classifyEvent } from "./classify.ts";
import { readStop, readUsage } from "./ending.ts";
import { StreamedBlock } from "./read-block.ts";

const MAX_BLOCKS = 10_000;

export class MessagesReader implements ReplyReader {
  usage: Usage | undefined;
  readonly #relay: boolean;
  readonly #open = new Map<number, StreamedBlock>();
  readonly #seen = new Set<number>();
  /** Searches that wait for their results. Another protocol has one item for both. */
  readonly #searches: Search[] = [];
  /** A stopped call that is finished only if the reply turns out not to have run out of tokens. */
  #doubtful: { index: number; block: StreamedBlock; frame: Frame | undefined } | undefined;
  /** A stopped text that the next block may continue: Claude splits one answer into blocks at each citation. */
  #text: { index: number; blocks: OutputItem[] } | undefined;
  #ending: End | undefined;
  #state: "waiting" | "started" | "over" = "waiting";

  constructor(relay: boolean) {
    this.#relay = relay;
  }

  read(frame: Frame, events: ReplyEvent[]): void {
    if (this.#state === "over") return;
    try {
      const event = asFields(parseJson(frame.data));
      if (event === undefined) throw malformed("an event is not a JSON object");
      const type = asString(event.type) ?? frame.event ?? (event.error === undefined ? undefined : "error");
      // Claude Code and the SDKs need the `event:` line, which some compatible servers leave out.
      const relayed = !this.#relay ? undefined : frame.event === type ? frame : { ...frame, event: type };
      if (type === "error") this.#fail(classifyEvent(event, frame.data), events, relayed);
      else this.#take(type, event, frame.data, relayed, events);
    } catch (error) {
      this.#fail(readingFailure(error), events);
    }
  }

  finish(events: ReplyEvent[]): void {
    if (this.#state !== "over") this.#fail(STREAM_CUT, events);
  }

  #take(type: string | undefined, event: Fields, data: string, frame: Frame | undefined, events: ReplyEvent[]): void {
    if (type === "message_start") this.#start(event, data, frame, events);
    else if (!type?.startsWith("content_block_") && type !== "message_delta" && type !== "message_stop") {
      if (frame !== undefined && this.#state === "started") events.push({ type: "other", frame });
    } else if (this.#state === "waiting") throw malformed(`${type} came before message_start`);
    else if (type === "content_block_delta") this.#delta(event, frame, events);
    else if (type === "content_block_start") this.#startBlock(event.index, data, frame, events);
    else if (type === "content_block_stop") this.#stopBlock(event, frame, events);
    else if (type === "message_delta") this.#noteEnding(event, frame);
    else if (type === "message_stop") this.#end(events);
    else if (frame !== undefined) events.push({ type: "other", index: event.index as number, frame });
  }

  #start(event: Fields, data: string, frame: Frame | undefined, events: ReplyEvent[]): void {
    const message = asFields(event.message);
    if (this.#state !== "waiting") throw malformed("the message started twice");
    if (message === undefined) throw malformed("message_start has no message");
    if (asList(message.content).length > 0 || typeof message.stop_reason === "string") {
      this.#unfold(Json.parse(data).need("message"), events);
      return;
    }
    this.#state = "started";
    this.usage = readUsage(message.usage);
    events.push({ type: "start", id: asString(message.id), frame });
  }

  /** A reply that code calls a tool in comes whole in its `message_start`, where Claude Code does not look for it. */
  #unfold(message: Json, events: ReplyEvent[]): void {
    const frames = asStream(Json.parse(patchJson(message, { content: message.get("content") ?? [] })));
    for (const frame of frames.slice(0, message.get("stop_reason") === undefined ? -2 : -1)) this.read(frame, events);
  }

  #startBlock(index: unknown, data: string, frame: Frame | undefined, events: ReplyEvent[]): void {
    if (typeof index !== "number" || !Number.isInteger(index) || index < 0 || index >= MAX_BLOCKS) {
      throw malformed("a block's index is out of range");
    }
    if (this.#seen.has(index)) throw malformed(`block ${index} started twice`);
    this.#settleDoubt(events);
    const block = new StreamedBlock(Json.parse(data).need("content_block"));
    this.#seen.add(index);
    this.#open.set(index, block);
    if (block.type !== "text") this.#endText(events);
    if (!this.#relay && block.opening.type === "search") return;
    if (this.#text === undefined) events.push({ type: "item_start", index, item: emptied(block.opening), frame });
    const text = this.#relay ? "" : block.initialText;
    if (text !== "") events.push({ type: "delta", index: this.#itemIndex(block, index), text });
  }

  #delta(event: Fields, frame: Frame | undefined, events: ReplyEvent[]): void {
    const index = event.index as number;
    const block = this.#block(index);
    const text = block.add(asFields(event.delta) ?? {});
    const readable = block.type === "text" || block.type === "thinking" || block.type === "tool_use";
    if (text !== undefined && readable)
      events.push({ type: "delta", index: this.#itemIndex(block, index), text, frame });
    else if (frame !== undefined) events.push({ type: "other", index, frame });
  }

  #stopBlock(event: Fields, frame: Frame | undefined, events: ReplyEvent[]): void {
    const index = event.index as number;
    const block = this.#block(index);
    this.#open.delete(index);
    this.#settleDoubt(events);
    if (event.incomplete === true) {
      // The block is withdrawn, and a fallback model's first block takes its index.
      this.#seen.delete(index);
      if (frame !== undefined) events.push({ type: "other", index, frame });
      return;
    }
    if (block.mayBeCutShort) {
      this.#doubtful = { index, block, frame };
      return;
    }
    const end: ItemEnd = { type: "item_end", index, item: block.finish(), frame };
    if (!this.#relay && block.type === "text") {
      this.#text ??= { index, blocks: [] };
      this.#text.blocks.push(end.item);
    } else if (this.#relay || end.item.type !== "search") events.push(end);
    else if (block.type === "server_tool_use") this.#searches.push(end.item);
    else {
      const item = joinSearch(this.#searches.shift(), end.item);
      events.push({ type: "item_start", index, item }, { ...end, item });
    }
  }

  #itemIndex(block: StreamedBlock, index: number): number {
    return block.type === "text" ? (this.#text?.index ?? index) : index;
  }

  #endText(events: ReplyEvent[]): void {
    if (this.#text === undefined) return;
    const { index, blocks } = this.#text;
    this.#text = undefined;
    events.push({ type: "item_end", index, item: joinText(blocks) });
  }

  #block(index: number): StreamedBlock {
    const block = this.#open.get(index);
    if (block === undefined) throw malformed("an event names a block that is not open");
    return block;
  }

  #settleDoubt(events: ReplyEvent[]): void {
    if (this.#doubtful === undefined) return;
    const { index, block, frame } = this.#doubtful;
    this.#doubtful = undefined;
    events.push({ type: "item_end", index, item: block.finish(), frame });
  }

  #noteEnding(event: Fields, frame: Frame | undefined): void {
    const delta = asFields(event.delta);
    this.usage = readUsage(event.usage, this.usage);
    if (this.#ending !== undefined && typeof delta?.stop_reason !== "string") return;
    const stopSequence = asString(delta?.stop_sequence);
    this.#ending = { type: "end", stop: readStop(delta?.stop_reason), stopSequence, frame };
  }

  #end(events: ReplyEvent[]): void {
    if (this.#ending === undefined) throw malformed("the message stopped with no message_delta");
    const { stop } = this.#ending;
    const cutShort = stop === "length" || stop === "context_full" || stop === "refusal";
    for (const [index, block] of this.#open) {
      if (!cutShort || block.type !== "tool_use") throw malformed(`block ${index} never stopped`);
    }
    if (!cutShort) this.#settleDoubt(events);
    this.#endText(events);
    this.#state = "over";
    events.push({ ...this.#ending, usage: this.usage });
  }

  #fail(failure: Failure, events: ReplyEvent[], frame?: Frame): void {
    this.#state = "over";
    events.push({ type: "failed", failure, frame });
  }
}

function emptied({ wire: _, ...item }: OutputItem): OutputItem {
  if (item.type === "message") return { ...item, parts: [] };
  if (item.type === "reasoning") return { type: "reasoning", text: [] };
  return item.type === "tool_call" ? { ...item, input: "" } : item;
}

/** With citations, its `wire` is the list of its blocks, which go back as they came. */
function joinText(blocks: readonly OutputItem[]): OutputItem {
  const text = blocks.map((block) => (block.type === "message" ? textOf(block.parts) : "")).join("");
  const message = { type: "message", role: "assistant", parts: [{ type: "text", text }] } as const;
  const wires = blocks.flatMap(({ wire }) => (wire ? Json.parse(wire.json) : []));
  if (!wires.some((block) => block.get("citations")?.list().length)) return message;
  const json = writeJson(wires.filter((block) => block.get("text")?.text().length));
  return { ...message, cited: true, wire: { protocol: "messages", json } };
}

/** Its `wire` is the list of both blocks, which go back together. */
function joinSearch(use: Search | undefined, result: Search): Search {
  const json = writeJson([use?.wire?.json, result.wire?.json].filter((block) => block !== undefined));
  return { type: "search", query: use?.query, sources: result.sources, wire: { protocol: "messages", json } };
}
