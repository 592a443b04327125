import type { IncomingHttpHeaders } from "node:http";
import type { Issuer, ReplyState } from "./issuer.ts";
import type { Json } from "./json.ts";
import type { Output } from "./output.ts";
import type { Rules } from "./rules.ts";
import type { Tally } from "./tally.ts";
import type { Entry, FailureKind, Prompt, SimulatorOptions, Stop, Usage } from "./types.ts";
import type { Segment } from "./usage.ts";

/** What one running simulator lends to its protocol. */
export interface Context {
  options: SimulatorOptions;
  rules: Rules;
  issuer: Issuer;
  tally: Tally;
}

export interface Request {
  method: string;
  /** Without the query and the protocol's base path. */
  path: string;
  query: URLSearchParams;
  headers: IncomingHttpHeaders;
  body: Json;
  account: string;
}

export interface Answer {
  status: number;
  headers?: Record<string, string>;
  body: unknown;
}

/** Thrown by a check when the real provider would refuse the request. */
export class Refusal extends Error {
  readonly answer: Answer;

  constructor(message: string, answer: Answer) {
    super(message);
    this.answer = answer;
  }
}

export type { Output };

export type CallOutput = Extract<Output, { type: "call" }>;

/** Turns a reply into SSE frames, and remembers enough to give it as one body too. */
export interface Writer {
  open(usage: Usage): string[];
  item(output: Output): string[];
  close(stop: Stop, usage: Usage): string[];
  fail(error: Answer): string[];
  body(): unknown;
}

/** An opaque value in a request, with the words by which an error would point at it. */
export interface Presented {
  value: string;
  where: string;
}

/** A request that passed every check and awaits a reply. */
export interface Generation {
  prompt: Prompt;
  stream: boolean;
  /** Whether the model reasons without being scripted to. */
  thinks: boolean;
  /** The provider would answer 200 with nothing, so the script is not asked. */
  mute?: boolean;
  /** Who counts as the same issuer: state is expected back only within one scope. */
  scope: string;
  presented: Presented[];
  /** The prompt as the cache sees it, where that differs from automatic prefix caching. */
  segments?: Segment[];
  headers?: Record<string, string>;
  writer(state: ReplyState): Writer;
}

export interface Failure {
  kind: FailureKind;
  retryAfterSeconds: number;
  tokens: number;
  window: number;
  suspect?: Presented;
}

export interface Protocol {
  basePath: string;
  callIdPrefix: string;
  contextWindow: number;
  /** The Codex backend may send its stream with no content type. */
  untypedStream?: boolean;
  /** The account behind the request's credential, or undefined if the provider would answer 401. */
  account(headers: IncomingHttpHeaders, query: URLSearchParams): string | undefined;
  /** Undefined for a route that the provider lacks. */
  route(request: Request): Answer | Generation | undefined;
  refusal(message: string): Refusal;
  failure(failure: Failure): Answer;
}

export const searchResult = { url: "https://example.com/result", title: "A simulated search result" };

export const entry = (role: Entry["role"], parts: Partial<Entry> = {}): Entry => ({
  role,
  text: "",
  calls: [],
  results: [],
  state: [],
  media: 0,
  ...parts,
});

export const dataFrame = (data: unknown): string => `data: ${JSON.stringify(data)}\n\n`;
export const eventFrame = (event: Json): string => `event: ${event.type}\n${dataFrame(event)}`;

export const bearer = (headers: IncomingHttpHeaders): string => headers.authorization?.replace(/^Bearer\s+/i, "") ?? "";

/** With API keys, the key is the account. */
export function keyAccount({ keys }: SimulatorOptions, key: string): string | undefined {
  if (keys) return keys.includes(key) ? key : undefined;
  return key || "anonymous";
}

/** Splits text as a stream would, never inside a code point. */
export function deltas(text: string, { pace }: SimulatorOptions): string[] {
  return text.match(new RegExp(`.{1,${pace?.deltaChars ?? 24}}`, "gsu")) ?? [];
}
