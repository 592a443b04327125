import type { ContentEvent, Frame, ItemEnd, ReplyEvent, Usage } from "../../conversation/events.ts";
import { type Message, textOf } from "../../conversation/items.ts";
import type { ModelRequest } from "../../conversation/request.ts";
import type { ReplyReader, UpstreamCodec } from "../codec.ts";
import { withFittingArguments } from "./arguments.ts";
import { FenceFilter, StopFilter, type TextFilter } from "./text-filters.ts";

/** Passes a reply's events on, or others in their place. */
interface Stage {
  take(event: ReplyEvent, out: ReplyEvent[]): void;
}

/** A codec's reader, which also mends calls and makes up for what the request lost: a stop sequence or an output format. */
export function mendingReader(codec: UpstreamCodec, request: ModelRequest, losses: readonly string[]): ReplyReader {
  const relay = request.wire !== undefined;
  let reader = codec.createReader({ relay, request });
  if (!(relay && codec.capabilities.exactCalls)) reader = new StagedReader(reader, new CallStage(request, relay));
  if (losses.includes("parameter:format")) reader = new StagedReader(reader, new TextStage(new FenceFilter()));
  const { stop = [] } = request.settings;
  if (losses.includes("parameter:stop")) reader = new StagedReader(reader, new StopStage(new StopFilter(stop)));
  return reader;
}

class StagedReader implements ReplyReader {
  readonly #reader: ReplyReader;
  readonly #stage: Stage;
  readonly #read: ReplyEvent[] = [];

  constructor(reader: ReplyReader, stage: Stage) {
    this.#reader = reader;
    this.#stage = stage;
  }

  get usage(): Usage | undefined {
    return this.#reader.usage;
  }

  read(frame: Frame, events: ReplyEvent[]): void {
    this.#reader.read(frame, this.#read);
    this.#pass(events);
  }

  finish(events: ReplyEvent[]): void {
    this.#reader.finish(this.#read);
    this.#pass(events);
  }

  #pass(events: ReplyEvent[]): void {
    for (const event of this.#read) this.#stage.take(event, events);
    this.#read.length = 0;
  }
}

/** A relayed call is held until it is whole, since its frames can go out only if its arguments need no mending. */
class CallStage implements Stage {
  readonly #request: ModelRequest;
  readonly #relay: boolean;
  /** From the start of the first call that is open, so that no item overtakes another. */
  #held: ContentEvent[] = [];
  readonly #open = new Set<number>();

  constructor(request: ModelRequest, relay: boolean) {
    this.#request = request;
    this.#relay = relay;
  }

  take(event: ReplyEvent, out: ReplyEvent[]): void {
    if (event.type === "item_start" && event.item.type === "tool_call" && event.item.kind === "function") {
      if (this.#relay) this.#open.add(event.index);
    }
    if (event.type === "start" || event.type === "end" || event.type === "failed") {
      this.#release(out);
      out.push(event);
      return;
    }
    const passed = event.type === "item_end" ? this.#ended(event) : event;
    if (this.#open.size > 0) this.#held.push(passed);
    else {
      this.#release(out);
      out.push(passed);
    }
  }

  #ended(event: ItemEnd): ItemEnd {
    const { index, item: given } = event;
    this.#open.delete(index);
    const mended = given.type === "tool_call" ? withFittingArguments(given, this.#request) : given;
    if (mended === given) return event;
    if (!this.#relay) return { ...event, item: mended };
    // Without frames it is written anew, under an id of the writer's own.
    const item = { ...mended, id: undefined };
    this.#held = this.#held.flatMap((held): ContentEvent[] => {
      if (held.index !== index) return [held];
      return held.type === "item_start" ? [{ type: "item_start", index, item }] : [];
    });
    return { type: "item_end", index, item };
  }

  #release(out: ReplyEvent[]): void {
    if (this.#held.length === 0) return;
    for (const event of this.#held) out.push(event);
    this.#held = [];
  }
}

/** Filters the text of messages, which are then written anew, even for a client of the provider's own protocol. */
class TextStage<Filter extends TextFilter> implements Stage {
  protected readonly filter: Filter;
  /** For each open message, what has been read of it and what has been passed on. */
  protected readonly open = new Map<number | undefined, { hasDeltas: boolean; text: string }>();

  constructor(filter: Filter) {
    this.filter = filter;
  }

  take(event: ReplyEvent, out: ReplyEvent[]): void {
    if (event.type === "item_start" && event.item.type === "message") {
      this.open.set(event.index, { hasDeltas: false, text: "" });
      out.push({ type: "item_start", index: event.index, item: rewritten(event.item, "") });
      return;
    }
    const message = "index" in event ? this.open.get(event.index) : undefined;
    if (message === undefined) out.push(event);
    if (message === undefined || (event.type !== "delta" && event.type !== "item_end")) return;
    const { index } = event;
    const whole = event.type === "item_end" && event.item.type === "message" ? event.item : undefined;
    const piece = event.type === "delta" ? event.text : message.hasDeltas ? "" : textOf(whole?.parts ?? []);
    const text = this.filter.add(piece) + (whole ? this.filter.finish() : "");
    message.hasDeltas = true;
    message.text += text;
    if (text !== "") out.push({ type: "delta", index, text });
    if (whole === undefined) return;
    this.open.delete(index);
    out.push({ type: "item_end", index, item: rewritten(whole, message.text) });
  }
}

function rewritten({ role, phase, signature }: Message, text: string): Message {
  return { type: "message", role, phase, signature, parts: text === "" ? [] : [{ type: "text", text }] };
}

/** What follows a stop sequence is still read, for the usage at its end, but nothing that starts after it goes out. */
class StopStage extends TextStage<StopFilter> {
  readonly #dropped = new Set<number | undefined>();

  override take(event: ReplyEvent, out: ReplyEvent[]): void {
    const stopSequence = this.filter.met;
    if (stopSequence !== undefined && event.type === "item_start") this.#dropped.add(event.index);
    if (stopSequence !== undefined && event.type === "end") {
      out.push({ type: "end", stop: "stop_sequence", stopSequence, usage: event.usage });
    } else if (!("index" in event && this.#dropped.has(event.index))) super.take(event, out);
  }
}
