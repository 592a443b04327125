import { text } from "node:stream/consumers";
import { WebSocket } from "ws";

/**
 * How a Responses client carries its history. `whole` resends it. The others name their last response and send only what
 * is new, so the gateway has to put the history together: from the store on any node, or from one socket's memory.
 */
export const LINKS = ["whole", "stored", "socket"] as const;
export type LinkName = (typeof LINKS)[number];

export interface Link {
  /** Stands in for `fetch`. It is given the whole history. */
  fetch: typeof fetch;
  /** Tells it of the response to the last request, or that there was none. */
  settle(response: { id?: string; output: readonly unknown[] } | undefined): void;
  /** Whether the last request named an earlier response. */
  readonly continued: boolean;
  close(): void;
}

type Body = { input: unknown[] } & Record<string, unknown>;

/** The last response, which the next request may continue if the client's history still begins with it. */
class Chain {
  continued = false;
  #last: { id: string; history: string[] } | undefined;
  #sent: string[] = [];

  shorten(body: Body): Body {
    this.#sent = body.input.map((item) => JSON.stringify(item));
    const last = this.#last?.history.every((item, at) => item === this.#sent[at]) ? this.#last : undefined;
    this.continued = last !== undefined;
    return last ? { ...body, previous_response_id: last.id, input: body.input.slice(last.history.length) } : body;
  }

  extend(id: string, output: readonly unknown[]): void {
    this.#last = { id, history: [...this.#sent, ...output.map((item) => JSON.stringify(item))] };
  }

  forget(): void {
    this.#last = undefined;
  }
}

/** After a failure it goes on from the last good response, with whatever it kept of the failed one as new input. */
export class StoredLink implements Link {
  readonly #chain = new Chain();

  readonly fetch: typeof fetch = (url, init) => {
    const body = { ...this.#chain.shorten(JSON.parse(String(init?.body))), store: true };
    return fetch(url, { ...init, body: JSON.stringify(body) });
  };

  get continued(): boolean {
    return this.#chain.continued;
  }

  settle: Link["settle"] = (response) => response?.id && this.#chain.extend(response.id, response.output);

  close(): void {
    this.#chain.forget();
  }
}

const ENDING = /^(error|response\.(completed|incomplete|failed))$/;

/** As Codex does: one socket for as long as it lasts, and after any failure a new one with the whole history. */
export class SocketLink implements Link {
  readonly #chain = new Chain();
  readonly #onStray: () => void;
  #socket: WebSocket | undefined;
  #receive: ((data: string | undefined) => void) | undefined;

  /** `onStray` is called for a message that comes after its reply's ending. */
  constructor(onStray: () => void) {
    this.#onStray = onStray;
  }

  get continued(): boolean {
    return this.#chain.continued;
  }

  readonly fetch: typeof fetch = async (url, init = {}) => {
    const address = String(url).replace(/^http/, "ws");
    if (this.#socket?.url !== address || this.#socket.readyState !== WebSocket.OPEN) this.close();
    const { stream: _, ...body } = this.#chain.shorten(JSON.parse(String(init.body)));
    const leave = () => this.close();
    init.signal?.addEventListener("abort", leave);
    const refusal = this.#socket ? undefined : await this.#connect(address, init);
    if (refusal) return refusal;
    this.#socket?.send(JSON.stringify({ type: "response.create", ...body }));
    return this.#reply(() => init.signal?.removeEventListener("abort", leave));
  };

  settle: Link["settle"] = (response) =>
    response?.id ? this.#chain.extend(response.id, response.output) : this.close();

  close(): void {
    this.#socket?.terminate();
    this.#socket = undefined;
    this.#receive?.(undefined);
    this.#chain.forget();
  }

  /** Resolves to the HTTP answer, if the gateway refuses the upgrade. */
  #connect(address: string, init: RequestInit): Promise<Response | undefined> {
    const { connection: _, ...headers } = Object.fromEntries(new Headers(init.headers));
    const socket = new WebSocket(address, { headers });
    this.#socket = socket;
    socket.on("message", (data) => this.#socket === socket && (this.#receive ?? this.#onStray)(String(data)));
    socket.on("close", () => this.#socket === socket && this.close());
    return new Promise((resolve, reject) => {
      socket.on("error", reject).on("open", () => resolve(undefined));
      socket.on("unexpected-response", (_request, response) => {
        text(response).then((body) => resolve(new Response(body, { status: response.statusCode })), reject);
      });
    });
  }

  /** The messages up to an ending, as the HTTP reply that they stand for. */
  #reply(onEnd: () => void): Promise<Response> {
    const { readable, writable } = new TransformStream<Buffer, Buffer>();
    const events = writable.getWriter();
    const stream = new Response(readable);
    return new Promise((resolve, reject) => {
      this.#receive = (data) => {
        const event = data === undefined ? undefined : JSON.parse(data);
        // Only the first message settles the promise, as a status line would.
        if (event === undefined) reject(new Error("The socket closed."));
        else {
          resolve(event.type === "error" && event.status ? Response.json(event, { status: event.status }) : stream);
          events.write(Buffer.from(`data: ${data}\n\n`)).catch(() => {});
          if (!ENDING.test(event.type)) return;
        }
        this.#receive = undefined;
        events.close().catch(() => {});
        onEnd();
      };
    });
  }
}
