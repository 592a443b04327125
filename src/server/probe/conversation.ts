import { randomUUID } from "node:crypto";
import { NO_STORE_HEADER } from "../../continuity/thread-id.ts";
import { FailureError } from "../../conversation/failure.ts";
import type { ClientCodec } from "../../protocols/codec.ts";
import type { TurnRecord } from "../../store/records/turn.ts";
import type { ReplySink } from "../../turn/ports.ts";
import { parseBody } from "../../wire/body.ts";
import { asFields, asString, parseJson } from "../../wire/unknown.ts";
import { admitted } from "../admission.ts";
import type { Services } from "../services.ts";
import { DIALECTS, type Said, type Setup } from "./dialects.ts";

/** A local model may have to be loaded first. */
const TURN_MS = 180_000;

export interface Subject {
  readonly services: Services;
  readonly tenant: string;
  readonly codec: ClientCodec;
  /** `provider/model`. */
  readonly target: string;
  readonly signal: AbortSignal;
}

/** One thread of a probe. Its turns go the way of any client's, with the same rules, caps, repairs and ledger. */
export class Conversation {
  readonly thread = `probe-${randomUUID()}`;
  /** Of each turn so far, whether or not it succeeded. */
  readonly records: TurnRecord[] = [];
  readonly #subject: Subject;
  readonly #setup: Setup;
  readonly #history: unknown[] = [];
  /** The last reply, which joins the history with the next request. */
  #reply: readonly unknown[] = [];

  constructor(subject: Subject, setup: Setup) {
    this.#subject = subject;
    this.#setup = setup;
  }

  /** Each of these three rejects with a `FailureError` in the words that an agent would have been given. */
  say(text: string, png?: string): Promise<Said> {
    return this.#turn([...this.#reply, this.#dialect.user(text, png)]);
  }

  answer(results: readonly { id: string; text: string }[]): Promise<Said> {
    return this.#turn([...this.#reply, ...this.#dialect.results(results)]);
  }

  /** Sends the last request once more. */
  again(): Promise<Said> {
    return this.#turn([]);
  }

  get #dialect() {
    return DIALECTS[this.#subject.codec.protocol];
  }

  async #turn(entries: readonly unknown[]): Promise<Said> {
    const { services, tenant, codec, target } = this.#subject;
    this.#history.push(...entries);
    const id = randomUUID().replaceAll("-", "");
    const caller = { tenant, headers: { "x-throughline-thread": this.thread, [NO_STORE_HEADER]: "1" } };
    const body = JSON.stringify({ model: target, ...this.#dialect.body(this.#setup, this.#history) });
    const client = codec.decode(parseBody(Buffer.from(body), codec.historyKey), caller.headers);
    const deadline = AbortSignal.timeout(TURN_MS);
    const signal = AbortSignal.any([this.#subject.signal, deadline]);
    const reply = { status: 0, body: "" };
    const sink = wholeReply((status, _headers, text) => Object.assign(reply, { status, body: text }));
    const onRecord = (record: TurnRecord) => this.records.push(record);
    await admitted(services, { id, caller }, () =>
      services.turns.run({ id, caller, codec, client, sink, signal, probe: { onRecord } }),
    );

    const fields = asFields(parseJson(reply.body)) ?? {};
    const error = asString(asFields(fields.error)?.message);
    if (reply.status !== 200 || error !== undefined) {
      const message = deadline.aborted ? `No answer came in ${TURN_MS / 1000} s.` : error || `HTTP ${reply.status}.`;
      throw new FailureError({ kind: this.records.at(-1)?.failure ?? "provider_error", message });
    }
    const said = this.#dialect.read(fields);
    this.#reply = said.entries;
    return said;
  }
}

/** A probe asks for no stream. The provider is asked for one all the same, as it is for every client. */
function wholeReply(respond: ReplySink["respond"]): ReplySink {
  return { respond, open() {}, send: () => undefined, close() {} };
}
