import type { Failure } from "./failure.ts";
import type { OutputItem, Reasoning } from "./items.ts";

/** One server-sent event, or one WebSocket message. */
export interface Frame {
  readonly event?: string;
  readonly data: string;
}

/** The three input counts do not overlap. `reasoning` is a part of `output`. */
export interface Usage {
  readonly uncached: number;
  readonly cacheRead: number;
  readonly cacheWrite: number;
  readonly output: number;
  readonly reasoning?: number;
}

export function inputTokens(usage: Usage): number {
  return usage.uncached + usage.cacheRead + usage.cacheWrite;
}

/** Unknown usage stays unknown: it is not zero. */
export function addUsage(a: Usage | undefined, b: Usage | undefined): Usage | undefined {
  if (a === undefined || b === undefined) return a ?? b;
  return {
    uncached: a.uncached + b.uncached,
    cacheRead: a.cacheRead + b.cacheRead,
    cacheWrite: a.cacheWrite + b.cacheWrite,
    output: a.output + b.output,
    reasoning: a.reasoning === undefined ? b.reasoning : a.reasoning + (b.reasoning ?? 0),
  };
}

/** `pause` asks the client to call again with no new input. */
export type StopReason = "stop" | "tool_calls" | "stop_sequence" | "length" | "context_full" | "refusal" | "pause";

interface Relayed {
  /** The provider's own frame. Set only when the client speaks the provider's protocol. */
  readonly frame?: Frame;
}

/** Opens an item. `item` holds what is known so far: a call has its name, but a message has no text yet. */
export interface ItemStart extends Relayed {
  readonly type: "item_start";
  /** Tells apart the items that are open at one time. Writers number the client's items themselves. */
  readonly index: number;
  readonly item: OutputItem;
}

/** More of a message's text, of readable reasoning, or of a call's input. */
export interface Delta extends Relayed {
  readonly type: "delta";
  readonly index: number;
  /** Which of the item's parts grows; the first if absent. */
  readonly part?: number;
  readonly text: string;
}

export interface ItemEnd extends Relayed {
  readonly type: "item_end";
  readonly index: number;
  readonly item: OutputItem;
}

/** Reasoning in its final form, which came too late for its place: after the text that it led to, or after its own end. */
export interface LateReasoning {
  /** The item that the client got for it, if it got one. */
  readonly index?: number;
  readonly item: Reasoning;
}

export interface End extends Relayed {
  readonly type: "end";
  readonly stop: StopReason;
  readonly stopSequence?: string;
  readonly usage?: Usage;
  /** For the ledger alone. */
  readonly late?: readonly LateReasoning[];
}

/** A frame with no meaning of its own to us, which only a client of the same protocol gets. */
export interface Other {
  readonly type: "other";
  /** The item that it belongs to, if any. */
  readonly index?: number;
  readonly frame: Frame;
}

export interface Start extends Relayed {
  readonly type: "start";
  readonly id?: string;
}

export interface Failed extends Relayed {
  readonly type: "failed";
  readonly failure: Failure;
}

export type ContentEvent = ItemStart | Delta | ItemEnd | Other;

/** A reply is `start`, then content in which every item that starts also ends, then `end`. `failed` may cut it short. */
export type ReplyEvent = Start | ContentEvent | End | Failed;
