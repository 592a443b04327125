export type ClientProtocol = "responses" | "messages" | "chat";

export interface AgentTool {
  name: string;
  description?: string;
  schema?: object;
}

/** Text, or a mix of text and base64 media: a PNG image or a PDF file. */
export type Content = string | (string | { image: string } | { file: string })[];

export interface AgentCall {
  id: string;
  name: string;
  /** Parsed, or the raw string if it does not parse. */
  args: any;
}

/** A finished item of a reply. `raw` is what the agent keeps of it, in its own protocol. */
export type AgentItem = { raw: any } & (
  | { type: "reasoning"; text: string; seal?: string }
  | { type: "text"; text: string }
  | { type: "call"; call: AgentCall }
  | { type: "compaction" | "other" }
);

/** As the simulators count it: `input` includes the cached tokens. */
export interface AgentUsage {
  input: number;
  cacheRead: number;
  output: number;
}

/** Any of these may be changed between requests, on the agent itself. */
export interface AgentOptions {
  /** The gateway's URL, with or without `/v1`. */
  baseUrl: string;
  model: string;
  /** True by default. */
  stream?: boolean;
  /** Sent as `x-throughline-thread`. */
  thread?: string;
  /** Sent in the header in which the protocol's real client names its conversation. */
  session?: string;
  apiKey?: string;
  headers?: Record<string, string>;
  system?: string;
  /** By default `ls`, `read` and `shell`. */
  tools?: AgentTool[];
  /** `medium` by default, as real agents ask for reasoning. `null` says nothing about it. */
  effort?: string | null;
  outputSchema?: object;
  webSearch?: boolean;
  /** More members for the body, which replace the agent's own. */
  body?: Record<string, unknown>;
  /** Chat only: resend no reasoning at all. */
  dropsReasoning?: boolean;
  /** Runs a tool. By default the result is `result of NAME`. */
  answer?: (call: AgentCall) => Content | Promise<Content>;
  /** Awaited as each item is finished, before anything more is read. */
  onItem?: (item: AgentItem, abort: () => void) => unknown;
  /** The same for each event of a stream. */
  onEvent?: (event: any, abort: () => void) => unknown;
  signal?: AbortSignal;
  /** Carries each request in place of `fetch`. */
  fetch?: typeof fetch;
}

export interface Outcome {
  /** How many events claimed to end the reply, well or badly. A whole JSON reply or an HTTP error counts as one. */
  terminals: number;
  id?: string;
  model?: string;
  stop?: "end" | "calls" | "length" | "filtered";
  usage?: AgentUsage;
  error?: { message: string; type?: string; code?: string; param?: string };
}

export interface AgentReply extends Outcome {
  /** Whether the reply ended once, and well. */
  ok: boolean;
  /** 0 if no headers came. */
  status: number;
  headers: Record<string, string>;
  /** The `x-throughline-thread` header. */
  thread?: string;
  /** The body that was sent. */
  request: any;
  /** The response's body as text, and parsed if it was no stream. */
  raw: string;
  body?: any;
  /** Each event's parsed data; Chat's last is the string `[DONE]`. */
  events: any[];
  items: AgentItem[];
  /** Of the finished items. Texts are joined by a blank line. */
  text: string;
  reasoning: string;
  calls: AgentCall[];
  aborted: boolean;
}

/** What differs between the client protocols. History entries are in the protocol's own form. */
export interface Dialect {
  path: string;
  headers(options: AgentOptions): Record<string, string | undefined>;
  body(options: AgentOptions & { tools: AgentTool[] }, history: any[]): object;
  user(content: Content): any;
  system(text: string): any;
  results(results: { id: string; content: Content }[]): any[];
  /** The entries that a reply's finished items add to the history. */
  keep(items: AgentItem[], options: AgentOptions): any[];
  /** Makes a reader of one stream, which takes each event and returns the items that it finishes. */
  reader(outcome: Outcome): (event: any) => AgentItem[];
  readBody(body: any, outcome: Outcome): AgentItem[];
}

export function pick(object: any, ...keys: string[]): any {
  return Object.fromEntries(keys.filter((key) => object[key] !== undefined).map((key) => [key, object[key]]));
}

export function parsed(text: string): any {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
