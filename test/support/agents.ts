import { createParser } from "eventsource-parser";
import { chat } from "./agents/chat.ts";
import { messages } from "./agents/messages.ts";
import { responses } from "./agents/responses.ts";
import type { AgentItem, AgentOptions, AgentReply, ClientProtocol, Content, Dialect } from "./agents/types.ts";
import { parsed } from "./agents/types.ts";

export type * from "./agents/types.ts";

export const clientProtocols = ["responses", "messages", "chat"] as const;

const dialects: Record<ClientProtocol, Dialect> = { responses, messages, chat };
const MAX_STEPS = 500;

export const defaultTools = Object.entries({ ls: "path", read: "path", shell: "command" }).map(([name, argument]) => ({
  name,
  description: `Runs ${name}.`,
  schema: { type: "object", properties: { [argument]: { type: "string" } } },
}));

/**
 * A small coding agent that shares no code with the gateway. As real clients do, it resends its whole history, keeps each
 * finished item even if the stream then fails, and drops the fields that it does not know.
 *
 *     const agent = createAgent("chat", { baseUrl: gateway.url, model: "google/gemini-3-pro-preview" });
 *     const first = await agent.say("List the files.").step();
 *     agent.model = "claude/claude-opus-5-6";
 *     const last = await agent.run();
 *
 * A failed request never throws: see the reply's `ok`, `status` and `error`.
 */
export type Agent = Conversation & AgentOptions;

export function createAgent(protocol: ClientProtocol, options: AgentOptions): Agent {
  return Object.assign(new Conversation(protocol), options);
}

class Conversation {
  readonly protocol: ClientProtocol;
  /** In the protocol's own form. Tests may edit it. */
  history: any[] = [];
  replies: AgentReply[] = [];
  /** The history as it was last sent. */
  sent: any[] = [];
  #abort = () => {};

  constructor(protocol: ClientProtocol) {
    this.protocol = protocol;
  }

  say(this: Agent, content: Content): Agent {
    this.history.push(dialects[this.protocol].user(content));
    return this;
  }

  /** Adds a system message in the middle of the history. */
  instruct(this: Agent, text: string): Agent {
    this.history.push(dialects[this.protocol].system(text));
    return this;
  }

  /** Makes one request, keeps what was finished and answers its calls. `once` overrides options for this request. */
  async step(this: Agent, once: Partial<AgentOptions> = {}): Promise<AgentReply> {
    const options = { ...this, ...once };
    const dialect = dialects[this.protocol];
    this.sent = [...this.history];
    const reply = await this.#send(options, this.sent);
    const results = [];
    for (const call of reply.calls) {
      results.push({ id: call.id, content: (await options.answer?.(call)) ?? `result of ${call.name}` });
    }
    this.history.push(...dialect.keep(reply.items, options), ...(results.length > 0 ? dialect.results(results) : []));
    return reply;
  }

  /** Steps until a reply fails or makes no call, and returns that reply. */
  async run(this: Agent, prompt?: Content): Promise<AgentReply> {
    if (prompt !== undefined) this.say(prompt);
    for (let steps = 0; steps < MAX_STEPS; steps++) {
      const reply = await this.step();
      if (!reply.ok || reply.calls.length === 0) return reply;
    }
    throw new Error(`The model was still calling tools after ${MAX_STEPS} steps.`);
  }

  /** Forgets everything since the last request, as if its reply had been lost, and sends it again. */
  resend(this: Agent, once?: Partial<AgentOptions>): Promise<AgentReply> {
    this.history = [...this.sent];
    return this.step(once);
  }

  /** Hangs up on the request that is under way. */
  abort(): void {
    this.#abort();
  }

  /** A second agent with a copy of the history. It stays in the thread unless `changes` name another. */
  fork(this: Agent, changes: Partial<AgentOptions> = {}): Agent {
    const state = { history: structuredClone(this.history), sent: structuredClone(this.sent), replies: [] };
    return createAgent(this.protocol, { ...this, ...state, ...changes });
  }

  /**
   * Replaces the history by a summary, if one comes. `trigger` is the way of Codex's built-in provider, for Responses
   * only; `prompt` is every other client's.
   */
  async compact(this: Agent, how: "prompt" | "trigger" = this.protocol === "responses" ? "trigger" : "prompt") {
    const dialect = dialects[this.protocol];
    if (how === "trigger") {
      const reply = await this.#send(this, [...this.history, { type: "compaction_trigger" }]);
      const summary = reply.items.filter((item) => item.type === "compaction").map((item) => item.raw);
      if (reply.ok) this.history = [...this.history.filter((entry) => entry.role === "user"), ...summary];
      return reply;
    }
    const headers = { ...this.headers, ...COMPACTION_HEADERS[this.protocol] };
    const system = this.protocol === "chat" ? "You are a context summarization assistant." : this.system;
    const asked = [...this.history, dialect.user(SUMMARY_PROMPT)];
    // Claude Code alone keeps its tools, without which Claude would refuse the thinking in the history.
    const tools = this.protocol === "messages" ? this.tools : [];
    const reply = await this.#send({ ...this, headers, system, tools }, asked);
    if (reply.ok) this.history = [dialect.user(`What happened earlier:\n${reply.text}`)];
    return reply;
  }

  async #send(options: AgentOptions, history: any[]): Promise<AgentReply> {
    const controller = new AbortController();
    this.#abort = () => controller.abort();
    const reply = await exchange(dialects[this.protocol], options, history, controller);
    this.replies.push(reply);
    return reply;
  }
}

const SUMMARY_PROMPT = "Create a detailed summary of the conversation so far.";
const COMPACTION_HEADERS = {
  responses: { "x-codex-turn-metadata": JSON.stringify({ request_kind: "compaction" }) },
  messages: { "x-claude-code-request-class": "compaction" },
  chat: {},
};

async function exchange(dialect: Dialect, options: AgentOptions, history: any[], controller: AbortController) {
  const { model, stream = true, tools = defaultTools, effort = "medium" } = options;
  const request = { model, ...dialect.body({ ...options, stream, tools, effort }, history), stream, ...options.body };
  const named = { ...dialect.headers(options), "x-throughline-thread": options.thread, ...options.headers };
  const headers = Object.entries({ "content-type": "application/json", ...named }).filter(([, value]) => value);
  const signal = options.signal ? AbortSignal.any([controller.signal, options.signal]) : controller.signal;
  const reply = emptyReply(request);
  const broken = (error: any) => {
    reply.error ??= { message: String(error.cause?.message ?? error.message), code: "connection" };
    return undefined;
  };
  const url = options.baseUrl.replace(/(\/v1)?\/?$/, "") + dialect.path;
  const init = { method: "POST", headers: headers as [string, string][], body: JSON.stringify(request), signal };
  const response = await (options.fetch ?? fetch)(url, init).catch(broken);
  if (response !== undefined) {
    reply.status = response.status;
    reply.headers = Object.fromEntries(response.headers);
    reply.thread = reply.headers["x-throughline-thread"];
    const listener = { options, signal, abort: () => controller.abort(), broken };
    await (stream && response.ok ? readStream : readWhole)(dialect, response, reply, listener);
  }
  const textOf = (type: string) =>
    reply.items.flatMap((item: any) => (item.type === type && item.text) || []).join("\n\n");
  return Object.assign(reply, {
    ok: reply.terminals === 1 && reply.error === undefined,
    text: textOf("text"),
    reasoning: textOf("reasoning"),
    calls: reply.items.flatMap((item) => (item.type === "call" ? item.call : [])),
    aborted: signal.aborted,
  });
}

function emptyReply(request: object): AgentReply {
  const content = { raw: "", events: [], items: [], text: "", reasoning: "", calls: [] };
  return { ok: false, status: 0, headers: {}, request, terminals: 0, aborted: false, ...content };
}

interface Listener {
  options: AgentOptions;
  signal: AbortSignal;
  abort(): void;
  broken(error: unknown): undefined;
}

async function take(items: AgentItem[], reply: AgentReply, { options, abort }: Listener): Promise<void> {
  for (const item of items) {
    reply.items.push(item);
    await options.onItem?.(item, abort);
  }
}

async function readWhole(dialect: Dialect, response: Response, reply: AgentReply, listener: Listener): Promise<void> {
  const raw = await response.text().catch(listener.broken);
  if (raw === undefined) return;
  Object.assign(reply, { raw, body: parsed(raw) });
  if (response.ok) await take(dialect.readBody(reply.body, reply), reply, listener);
  else Object.assign(reply, { terminals: 1, error: reply.body.error ?? { message: raw } });
}

async function readStream(dialect: Dialect, response: Response, reply: AgentReply, listener: Listener): Promise<void> {
  const read = dialect.reader(reply);
  const pending: any[] = [];
  const parser = createParser({ onEvent: ({ data }) => pending.push(parsed(data)) });
  const chunks = response.body!.getReader();
  const decoder = new TextDecoder();
  while (!listener.signal.aborted) {
    const chunk = await chunks.read().catch(listener.broken);
    if (chunk === undefined || chunk.done) return;
    const text = decoder.decode(chunk.value, { stream: true });
    reply.raw += text;
    parser.feed(text);
    for (const event of pending.splice(0)) {
      if (listener.signal.aborted) return;
      reply.events.push(event);
      await listener.options.onEvent?.(event, listener.abort);
      await take(read(event), reply, listener);
    }
  }
}
