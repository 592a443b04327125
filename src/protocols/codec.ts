import type { ContentEvent, End, Failed, Frame, ReplyEvent, Start, Usage } from "../conversation/events.ts";
import type { Failure } from "../conversation/failure.ts";
import type { ClientProtocol, Item, Protocol } from "../conversation/items.ts";
import type { ClientRequest, ModelRequest } from "../conversation/request.ts";
import type { Body } from "../wire/body.ts";
import type { Headers } from "../wire/headers.ts";
import type { Json } from "../wire/json.ts";
import type { WritableObject } from "../wire/json-write.ts";
import type { Layout } from "./mends/layout.ts";

/** A protocol's side that faces the client. */
export interface ClientCodec {
  readonly protocol: ClientProtocol;
  /** The member of the body that holds the history. */
  readonly historyKey: string;
  /** Whether its clients act on a failure inside a stream as on a status. Claude Code compacts only on a 400. */
  readonly failsInStream?: boolean;
  /** Throws an `invalid_request` failure that names the field at fault. */
  decode(body: Body, headers: Headers): ClientRequest;
  /** `token` is ours, for a reply that has no id of the provider's; `now` is in epoch milliseconds. */
  createWriter(request: ClientRequest, reply: { token: string; now: number }): ReplyWriter;
  /** The HTTP error that makes this protocol's clients do the right thing: retry, wait, compact or stop. */
  encodeFailure(failure: Failure): { status: number; headers: Record<string, string>; body: string };
}

/**
 * Writes one reply, which may be joined from several attempts and may leave out some of their items. It is given `start`
 * once, then content, then `end` or `failed` once. An event's own frame is relayed, patched only if its ids or numbers
 * no longer fit. Without one the event is translated; its item's `id` is then a bare token of ours, for the writer to
 * prefix, and a call arrives whole: `item_start` and `item_end` together, with no delta.
 */
export interface ReplyWriter {
  write(event: Start | ContentEvent | End | Failed, frames: Frame[]): void;
  /** Adds no content, but resets the client's idle timer. Only called after `start`. */
  keepAlive(frames: Frame[]): void;
  /** After `end`: the whole reply as JSON text, for a client that did not ask for a stream. */
  body(): string;
}

/** What the gateway has to make up for when a target lacks it. */
export interface Capabilities {
  readonly images: boolean;
  readonly files: boolean;
  readonly webSearch: boolean;
  readonly deferredTools: boolean;
  readonly compaction: boolean;
  /** Whether a history may end in the model's own text. */
  readonly prefill: boolean;
  /** Whether its reasoning is void once anything before it in the history has changed. */
  readonly bindsReasoning?: boolean;
  /** Whether its calls fit their schemas, so that a client of its protocol gets them as they stream, unchecked. */
  readonly exactCalls?: boolean;
  /** Whether it is sent reasoning of its own protocol that has no seal, and that the ledger has never seen. */
  readonly takesUnknownReasoning?: boolean;
}

/** A protocol's side that faces the provider, bound to one model and its quirks. */
export interface UpstreamCodec {
  readonly protocol: Protocol;
  readonly capabilities: Capabilities;
  readonly layout: Layout;
  /**
   * Pure: no clock and no randomness, and a longer history never changes how its earlier items are written.
   * `clientHeaders` is empty unless the client speaks this protocol.
   */
  encode(request: ModelRequest, clientHeaders: Headers): EncodedRequest;
  /** With `relay`, events carry their frames, and frames that mean nothing to us become `other` events. */
  createReader(options: { relay: boolean; request: ModelRequest }): ReplyReader;
  /** The stream that a reply would have been, had the server not answered with one JSON body. It may throw. */
  asStream(reply: Json): Frame[];
  classify(status: number, headers: Headers, body: string): Failure;
  /** Present where the provider counts tokens. */
  readonly counter?: {
    encode(request: ModelRequest, clientHeaders: Headers): EncodedRequest;
    read(body: string): number | undefined;
  };
}

export interface EncodedRequest {
  /** Appended to the base URL; it may carry a query. */
  readonly path: string;
  /** What the protocol needs beyond credentials. These replace the client's headers of the same names. */
  readonly headers?: Readonly<Record<string, string>>;
  readonly body: WritableObject;
  /** The reply is one JSON body, which the reader gets as a single frame. */
  readonly unary?: boolean;
  /** What could not be carried, by name and never by content: `tool:image_generation`, `parameter:temperature`. */
  readonly losses: readonly string[];
  /** The item that a `state_refused` failure names, if it names one. */
  locate?(failure: Failure): Item | undefined;
}

/**
 * Reads one attempt's frames. It never throws: a stream that contradicts itself gives a `failed` event, before the broken
 * item's `item_end`. It gives exactly one `end` or `failed`, and nothing after that.
 */
export interface ReplyReader {
  read(frame: Frame, events: ReplyEvent[]): void;
  /** The provider closed the stream. Unless the reply was complete, that is a `cut`. */
  finish(events: ReplyEvent[]): void;
  /** As far as it has been reported, which matters when the attempt fails. */
  readonly usage: Usage | undefined;
}
