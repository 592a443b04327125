import type { IncomingHttpHeaders } from "node:http";
import type { Rules } from "./rules.ts";

export type SimulatorType = "openai" | "chatgpt" | "anthropic" | "gemini" | "chat";
export type Flavour =
  "plain" | "deepseek" | "kimi" | "openrouter" | "ollama" | "vllm" | "llamacpp" | "azure" | "xai" | "mistral";

export interface SimulatorOptions {
  type: SimulatorType;
  /** Which server a `chat` simulator imitates. An `openai` one can imitate `azure`. */
  flavour?: Flavour;
  /** The keys that it accepts (for `chatgpt`, the account ids). Absent: any, or none. */
  keys?: string[];
  script?: Script;
  port?: number;
  /** The names in its models list. It answers to any name. */
  models?: string[];
  contextWindow?: number;
  /** `repeated` numbers each reply's calls from zero, as some servers do. */
  callIds?: "unique" | "repeated";
  /** Characters in each streamed delta, and the wait before each frame. */
  pace?: { deltaChars?: number; frameMs?: number };
  /** How many of the latest requests to keep. 0 keeps none. */
  keepRequests?: number;
  rules?: Partial<Rules>;
  /** Rules of the caller's own, checked first. A string is refused in the provider's usual shape. */
  refuse?: (body: Record<string, unknown>, headers: IncomingHttpHeaders) => string | Refused | undefined;
  /** Told of each request once its body is read, whatever then becomes of it. */
  onRequest?: (request: RecordedRequest) => void;
  /** `anthropic`: more beta names to accept. */
  betas?: string[];
  /** `chatgpt`: open each stream with a `codex.rate_limits` event, which the `openai` package does not know. */
  rateLimitEvent?: boolean;
  /** `chatgpt`: awaited after a refresh token is spent and before its successor is sent. */
  onRefresh?: (account: string) => unknown;
}

export interface Refused {
  status: number;
  body: unknown;
}

export interface Tool {
  name: string;
  namespace?: string;
  kind: "function" | "custom" | "tool_search";
  description: string;
  schema?: unknown;
}

export interface SeenCall {
  id: string;
  name: string;
  namespace?: string;
  /** Parsed arguments, or a custom tool's raw input. */
  args: unknown;
}

export interface SeenResult {
  id: string;
  text: string;
}

/** One message or item of a request's history. */
export interface Entry {
  role: "system" | "user" | "assistant" | "tool";
  text: string;
  calls: SeenCall[];
  results: SeenResult[];
  /** The reasoning state that came with it: blobs, signatures or plain reasoning. */
  state: string[];
  /** How many images and files it holds. */
  media: number;
}

/** What a request asks for, in no protocol's words. */
export interface Prompt {
  model: string;
  tools: Tool[];
  history: Entry[];
  /** Whether the provider's own web search was offered. */
  search: boolean;
  /** Whether the provider's own compaction was asked for. */
  compaction?: boolean;
  /** The JSON Schema that the answer must follow. */
  outputSchema?: unknown;
}

export interface View extends Prompt {
  account: string;
  headers: IncomingHttpHeaders;
  /** The request in its own protocol. */
  body: Record<string, unknown>;
  /** The text of the last user message. */
  userText: string;
  /** The tool results that the model has not yet answered. */
  results: SeenResult[];
  /** Fires when the caller disconnects. */
  signal: AbortSignal;
}

export interface Call {
  name: string;
  /** Found from the offered tools when absent. */
  namespace?: string;
  /** A string goes out as it is: a custom tool's input, or arguments that need not parse. */
  args?: unknown;
  id?: string;
}

export type ReplyItem =
  | { reasoning: string; redacted?: boolean }
  | { text: string }
  | { call: Call }
  | { search: string }
  | { wait: number | Promise<unknown> | (() => unknown) };

export type Stop = "end" | "length" | "filtered";

export interface Usage {
  /** All input tokens, those read from and written to the cache included. */
  input: number;
  cacheRead: number;
  cacheWrite: number;
  /** All output tokens, reasoning included. */
  output: number;
  reasoning: number;
}

/** The parts go out in the order in which they are listed here. */
export interface ReplyParts {
  /** Absent: a thought of its own, unless `items` holds one. `false`: no reasoning and no state. */
  reasoning?: string | false;
  search?: string;
  text?: string;
  calls?: Call[];
  items?: ReplyItem[];
  stop?: Stop;
  usage?: Partial<Usage>;
  fault?: Fault;
}

export type Reply = string | ReplyParts;
export type Script = (view: View) => Reply | Promise<Reply>;

export type FailureKind =
  "rate_limit" | "quota" | "overloaded" | "server_error" | "auth" | "overflow" | "opaque_value" | "bad_request";

/** `afterItems` moves a fault inside a 200: at 0 it comes before any content. Reasoning counts as an item. */
export type FaultDetail =
  | { type: FailureKind; afterItems?: number; retryAfterSeconds?: number; value?: string }
  | { type: "cut"; afterItems?: number; afterBytes?: number; clean?: boolean }
  | { type: "reset" }
  | { type: "silence"; afterItems?: number; ms?: number }
  | { type: "chunks"; bytes: number }
  | RawFault;

export interface RawFault {
  type: "raw";
  status?: number;
  headers?: Record<string, string>;
  body?: unknown;
  /** Strings and bytes go out as they are, anything else as one SSE event. */
  frames?: Iterable<unknown> | AsyncIterable<unknown>;
}

export type Fault = FailureKind | "cut" | "reset" | "silence" | FaultDetail;

export interface Issued {
  value: string;
  kind: "reasoning" | "compaction" | "argument" | "turn_state" | "file";
  account: string;
  model: string;
  /** The thought or summary that it stands for. */
  text: string;
}

export interface RecordedRequest {
  method: string;
  /** With its query. */
  path: string;
  headers: IncomingHttpHeaders;
  raw: string;
  body: unknown;
  account?: string;
  view?: View;
  /** 0 until the headers have gone out. */
  status: number;
  usage?: Usage;
  bytesSent: number;
  /** Whether the caller left before the reply ended. */
  aborted: boolean;
  /** Settles when the reply has ended, in any way. */
  closed: Promise<void>;
}

export interface Counts {
  requests: number;
  /** Requests that broke one of the provider's rules. Faults, limits and overflow are not among them. */
  refusals: number;
  /** What the provider would ignore, with a 200. */
  silentDrops: number;
  /** Calls and texts that came back to their issuer without the state that they went out with. */
  droppedReasoning: number;
  /** Opaque values that another simulator or another account issued, or nobody did. */
  foreignValues: number;
  overflows: number;
  /** Requests from an exhausted account. */
  limited: number;
  faults: number;
  aborted: number;
  refreshes: number;
  refreshReuses: number;
}
