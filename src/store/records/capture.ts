import type { Protocol } from "../../conversation/items.ts";
import { DAY_MS } from "./usage.ts";

/** What pruning keeps captures within. */
export function captureLimits({ maxBytes, maxAgeDays }: { maxBytes: number; maxAgeDays: number }, now: number) {
  return { maxBytes, before: Math.max(0, Math.floor(now - maxAgeDays * DAY_MS)) };
}

/** All that was kept of one turn, with credentials redacted. */
export interface TurnCapture {
  readonly client: CapturedRequest;
  /** One for each attempt in the turn's record, in the same order. */
  readonly attempts: readonly CapturedAttempt[];
  /** Absent if the thread has no earlier turn that was captured. */
  readonly difference?: Difference;
}

export interface CapturedAttempt {
  /** Null if the attempt failed before there was a request to send. */
  readonly request: CapturedRequest | null;
  /** Null if the provider never answered. */
  readonly reply: CapturedReply | null;
}

export interface CapturedRequest {
  readonly protocol: Protocol;
  /** Only on a request to a provider. */
  readonly url?: string;
  readonly headers: Readonly<Record<string, string>>;
  /** JSON as text, since parsing it would round big integers. */
  readonly body: string;
  /** The body in no protocol's terms. In a request to a provider, it shows what the gateway changed. */
  readonly conversation: readonly Passage[];
}

export interface CapturedReply {
  readonly status: number;
  readonly headers: Readonly<Record<string, string>>;
  /** As it came: server-sent events, JSON or an error page. */
  readonly body: string;
  /** Set if the middle of a long reply was left out. */
  readonly truncated?: boolean;
}

/** One setting, one tool, or one piece of the instructions or the history. */
export interface Passage {
  readonly section: "settings" | "tools" | "instructions" | "history";
  readonly kind: "setting" | "tool" | "text" | "reasoning" | "tool_call" | "tool_result" | "media" | "other";
  readonly role?: "system" | "user" | "assistant" | "tool";
  /** Of a setting, a tool or the tool that is called. */
  readonly name?: string;
  readonly text: string;
  /** Of its entry in the request's history. One entry may make several passages. */
  readonly position?: number;
  /** A `stripped` passage is the client's, and was not sent. */
  readonly mark?: "added" | "stripped" | "repaired";
  /** What a `repaired` passage was. */
  readonly before?: string;
}

/** How the turn's first answered request differs from that of the turn before. */
export interface Difference {
  /** The id of the turn before. */
  readonly previous: string;
  /** How many passages are the same in both. */
  readonly kept: number;
  /** How many passages follow the earlier history, as they do in any thread that grows. */
  readonly appended: number;
  /** Everything else, in the order of the request. */
  readonly changes: readonly Change[];
}

/** A passage that is new has no `before`, and one that has gone no `after`. Both are JSON as it was sent. */
export interface Change extends Pick<Passage, "section" | "kind" | "role" | "name" | "position"> {
  readonly before?: string;
  readonly after?: string;
}
