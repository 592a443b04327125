import type { Frame, ReplyEvent, Usage } from "../conversation/events.ts";
import type { Item } from "../conversation/items.ts";
import type { ModelRequest } from "../conversation/request.ts";
import type { ReplyReader } from "../protocols/codec.ts";
import { estimateTokens } from "../protocols/estimate.ts";
import type { Redact } from "../providers/redaction.ts";
import type { AttemptRecord } from "../store/records/turn.ts";

const CHARACTERS_PER_TOKEN = 4;

/** A reader that notes how much the model has written, and keeps credentials out of the frames that it cannot read. */
export class WatchedReader implements ReplyReader {
  /** Set once the provider has accepted the request. */
  redact: Redact | undefined;
  readonly #reader: ReplyReader;
  readonly #finished: Item[] = [];
  #characters = 0;

  constructor(reader: ReplyReader) {
    this.#reader = reader;
  }

  get usage(): Usage | undefined {
    return this.#reader.usage;
  }

  read(frame: Frame, events: ReplyEvent[]): void {
    const known = events.length;
    this.#reader.read(frame, events);
    for (let at = known; at < events.length; at++) {
      const event = events[at] as ReplyEvent;
      if (event.type === "delta") this.#characters += event.text.length;
      else if (event.type === "item_end") this.#finished.push(event.item);
      // It may be an error in a form that we do not know. An item's own frames are the model's words, and stay.
      else if (event.type === "other" && event.index === undefined && this.redact) {
        events[at] = { ...event, frame: { ...event.frame, data: this.redact(event.frame.data) } };
      }
    }
  }

  finish(events: ReplyEvent[]): void {
    this.#reader.finish(events);
  }

  /**
   * The usage of a reply that broke off. Most providers report it last, and bill all the same. So it is estimated if the
   * model had begun to write, or if it was we who left.
   */
  usageSoFar(request: ModelRequest, wasAbandoned: boolean): Pick<AttemptRecord, "usage" | "estimated"> {
    const { usage } = this;
    const finished = estimateTokens({ system: [], tools: [], settings: {}, items: this.#finished });
    const output = Math.max(finished, Math.ceil(this.#characters / CHARACTERS_PER_TOKEN));
    // Anthropic opens a reply with the input's usage, and a token or so of output.
    if (usage !== undefined)
      return output > usage.output * 2 ? { usage: { ...usage, output }, estimated: "output" } : { usage };
    if (output === 0 && !wasAbandoned) return {};
    return { usage: { uncached: estimateTokens(request), cacheRead: 0, cacheWrite: 0, output }, estimated: "all" };
  }
}
