import type { Launch } from "../config/launch.ts";
import type { Frame } from "../conversation/events.ts";
import type { ClientRequest } from "../conversation/request.ts";
import type { ClientCodec } from "../protocols/codec.ts";
import type { TurnRecord } from "../store/records/turn.ts";
import type { Headers } from "../wire/headers.ts";

/** Who is asking. */
export interface Caller {
  readonly tenant: string;
  readonly keyId?: string;
  readonly allowedModels?: readonly string[];
  /** What `throughline run` put at the start of the base URL's path. */
  readonly launch?: Launch;
  /** The request's headers, less any client key of ours. */
  readonly headers: Headers;
}

export interface TurnInput {
  /** A token of ours, which is also the request's id in logs. */
  readonly id: string;
  readonly caller: Caller;
  readonly codec: ClientCodec;
  readonly client: ClientRequest;
  readonly sink: ReplySink;
  /** Aborted when the client leaves. */
  readonly signal: AbortSignal;
  /** Set for a turn of `throughline probe`, which is recorded under that purpose and reads its own record. */
  readonly probe?: { onRecord(record: TurnRecord): void };
  /** Whether an earlier response is known by this id. The reply then goes out under one of ours. */
  isIdTaken?(id: string): Promise<boolean>;
  /** Runs once the reply is whole and before its ending goes out. If it rejects, the turn fails. */
  beforeEnd?(reply: { body: string; thread: string; epoch: string }): Promise<void>;
}

export type ReplyHeaders = Readonly<Record<string, string | string[]>>;

/** Where a reply goes: either one `respond`, or `open`, any number of `send`, and `close`. None of them throws. */
export interface ReplySink {
  /** A whole JSON reply, or an error. */
  respond(status: number, headers: ReplyHeaders, body: string): void;
  open(headers: ReplyHeaders): void;
  /** Returns a promise while the client is behind, which settles when it has caught up or left. */
  send(frames: readonly Frame[]): Promise<void> | undefined;
  close(): void;
}

export interface Turns {
  /** Answers through the sink, whatever happens, and never rejects. */
  run(input: TurnInput): Promise<void>;
  /** The provider's count where it has one, else an estimate. Throws a `FailureError`. */
  countTokens(input: Pick<TurnInput, "id" | "caller" | "client" | "signal">): Promise<number>;
}
