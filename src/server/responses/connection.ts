import type { WebSocket } from "ws";
import type { Frame } from "../../conversation/events.ts";
import { FailureError } from "../../conversation/failure.ts";
import type { ClientRequest } from "../../conversation/request.ts";
import { mintToken } from "../../conversation/tokens.ts";
import { responsesClient as codec } from "../../protocols/responses/client.ts";
import type { Caller, ReplyHeaders, TurnInput } from "../../turn/ports.ts";
import { type Body, parseBody } from "../../wire/body.ts";
import { header } from "../../wire/headers.ts";
import { Json } from "../../wire/json.ts";
import { writeJson } from "../../wire/json-write.ts";
import { admitted } from "../admission.ts";
import { MAX_BODY_BYTES } from "../body/limit.ts";
import type { Claim } from "../capacity.ts";
import { reportFailure } from "../failures.ts";
import { offerForCapture } from "../inference.ts";
import type { Services } from "../services.ts";
import { type Expanded, expandRequest, historyAfter } from "./history.ts";
import { quotaEvent } from "./quota-event.ts";
import type { RecentResponses } from "./recent.ts";
import { httpBody, httpHeaders, laneOf, refusal } from "./socket-request.ts";
import { socketSink } from "./socket-sink.ts";
import { claimId, saveResponse, wantsStoring } from "./stored.ts";

const MAX_NAMED_LANES = 32;
const MAX_WAITING = 128;
/** Past this many responses on one socket, the rest go out under ids of ours. */
const MAX_IDS = 10_000;
const IDLE_MS = 60 * 60_000;
const TURN_STATE = "x-codex-turn-state";

interface Lane {
  readonly name: string | undefined;
  /** Settles when every request that the lane has taken is answered. */
  tail: Promise<void>;
  /** The routing header of the current run, which over HTTP the client would echo. */
  routing?: { readonly run: string | undefined; readonly state: string | undefined };
}

export interface ConnectionParts {
  readonly services: Services;
  readonly recent: RecentResponses;
  /** Asked for each request, since keys may be made or revoked while a socket is open. */
  identify(): Promise<Caller>;
}

/** One client's socket. Its lanes run side by side, and each answers its requests in order. */
export class Connection {
  readonly #socket: WebSocket;
  readonly #parts: ConnectionParts;
  readonly #lanes = new Map<string | undefined, Lane>();
  readonly #ids = new Set<string>();
  readonly #left = new AbortController();
  readonly #idle: NodeJS.Timeout;
  readonly #waiting = { count: 0, bytes: 0 };
  /** The last message's members, which the next one mostly repeats. */
  #last: Body | undefined;

  constructor(socket: WebSocket, parts: ConnectionParts) {
    this.#socket = socket;
    this.#parts = parts;
    this.#idle = setTimeout(() => this.#waiting.count === 0 && socket.close(1000, "Idle."), IDLE_MS).unref();
    socket.on("message", (data: Buffer) => this.#receive(data));
    // A broken frame makes `ws` close the socket, which is all that there is to do about it.
    socket.on("error", () => this.#left.abort());
    socket.on("close", () => {
      this.#left.abort();
      clearTimeout(this.#idle);
      for (const lane of this.#lanes.values()) parts.recent.forget(lane);
    });
  }

  #receive(data: Buffer): void {
    // Errors are not paced as replies are, so a client that only writes could pile them up.
    if (this.#socket.bufferedAmount > MAX_BODY_BYTES) this.#socket.terminate();
    let name: string | undefined;
    try {
      const message = parseBody(data, codec.historyKey, this.#last);
      this.#last = message;
      name = laneOf(message);
      const type = message.need("type").oneOf(["response.create", "response.steer"]);
      if (type === "response.steer") this.#refuseSteering(message, name);
      else this.#enqueue(this.#lane(name), message, data.length);
    } catch (error) {
      this.#fail(name, error);
    }
  }

  #lane(name: string | undefined): Lane {
    const lane = this.#lanes.get(name) ?? { name, tail: Promise.resolve() };
    const named = this.#lanes.size - (this.#lanes.has(undefined) ? 1 : 0);
    if (name !== undefined && !this.#lanes.has(name) && named >= MAX_NAMED_LANES) {
      throw refusal("websocket_stream_limit_reached", `A socket may have ${MAX_NAMED_LANES} streams.`, "stream_id");
    }
    this.#lanes.set(name, lane);
    return lane;
  }

  #enqueue(lane: Lane, message: Body, bytes: number): void {
    const waiting = this.#waiting;
    if (waiting.count >= MAX_WAITING || waiting.bytes + bytes > MAX_BODY_BYTES) {
      throw new FailureError({ kind: "rate_limited", message: "Too many requests are waiting on this socket." });
    }
    waiting.count++;
    waiting.bytes += bytes;
    lane.tail = lane.tail
      .then(() => (this.#left.signal.aborted ? undefined : this.#create(lane, message, bytes)))
      .catch((error) => this.#fail(lane.name, error))
      .finally(() => {
        waiting.count--;
        waiting.bytes -= bytes;
        if (!this.#left.signal.aborted) this.#idle.refresh();
      });
  }

  async #create(lane: Lane, message: Body, bytes: number): Promise<void> {
    const { services, identify } = this.#parts;
    const identity = await identify();
    const headers = httpHeaders(identity.headers, message);
    const caller = { ...identity, headers };
    const body = httpBody(message);
    const stored = wantsStoring(body);
    const expand = (claim?: Claim) => expandRequest(services, { caller, codec, body, claim }, (id) => this.#find(id));
    if (message.get("generate")?.boolean() === false) {
      services.capacity.checkOpen();
      return this.#warmUp(lane, caller, await expand());
    }
    const id = mintToken();
    await admitted(services, { id, caller }, async (claim) => {
      claim.grow(bytes);
      const { client, input, whole } = await expand(claim);
      const { run } = client.hints;
      if (run !== undefined && lane.routing?.run === run) headers[TURN_STATE] ??= lane.routing.state;
      const opened = (reply: ReplyHeaders) => {
        lane.routing = { run, state: header(reply, TURN_STATE) ?? header(headers, TURN_STATE) };
        if (body.get("client_metadata") !== undefined) void sink.send(quotaEvent(reply));
      };
      const beforeEnd: TurnInput["beforeEnd"] = async ({ body: reply, thread, epoch }) => {
        const response = Json.parse(reply);
        if (stored) await saveResponse(services, { tenant: caller.tenant, thread, epoch, input, response });
        this.#keep(lane, input, response, thread);
      };
      const isIdTaken = async (id: string) =>
        !this.#claimId(id) || (stored && !(await claimId(services, caller.tenant, id)));
      const sink = socketSink(this.#socket, lane.name, opened);
      offerForCapture(services, id, { codec, headers, body: whole });
      await services.turns.run({ id, caller, codec, client, sink, signal: this.#left.signal, beforeEnd, isIdTaken });
    });
  }

  /** Nothing goes upstream. The input is kept, since Codex does not send it again. */
  async #warmUp(lane: Lane, caller: Caller, { client, input }: Expanded): Promise<void> {
    const { services } = this.#parts;
    const { model, protocol } = client;
    services.current().router.checkEarly({ ...caller, model, protocol, role: roleOf(client) });
    const writer = codec.createWriter(client, { token: mintToken(), now: services.now() });
    const frames: Frame[] = [];
    writer.write({ type: "start" }, frames);
    writer.write({ type: "end", stop: "stop", usage: { uncached: 0, cacheRead: 0, cacheWrite: 0, output: 0 } }, frames);
    this.#keep(lane, input, Json.parse(writer.body()), client.hints.thread);
    await socketSink(this.#socket, lane.name).send(frames);
  }

  /** Lanes overlap, and each may continue another's response, so an id is taken from the moment that it appears. */
  #claimId(id: string): boolean {
    if (this.#ids.has(id) || this.#ids.size >= MAX_IDS) return false;
    this.#ids.add(id);
    return true;
  }

  #find(id: string) {
    return [...this.#lanes.values()].map((lane) => this.#parts.recent.find(lane, id)).find(Boolean);
  }

  #keep(lane: Lane, input: readonly Json[], response: Json, thread: string | undefined): void {
    const id = response.get("id")?.string();
    if (id === undefined || this.#left.signal.aborted) return;
    // Copies, so that no item holds on to the whole response.
    const output = response
      .need("output")
      .list()
      .map((item) => Json.parse(item.toString(), "output"));
    this.#parts.recent.keep(lane, id, { history: historyAfter(input, output), thread });
  }

  #refuseSteering(message: Body, lane: string | undefined): void {
    const error = {
      type: "invalid_request_error",
      code: "steering_not_supported",
      message: "This gateway takes steering through POST /api/threads/{id}/inbox, not over the socket.",
    };
    const steer = {
      previous_response_id: message.get("previous_response_id"),
      input: message.history ?? message.get("input"),
    };
    const data = writeJson({ type: "response.steer.failed", sequence_number: 0, steer, error }).toString();
    void socketSink(this.#socket, lane).send([{ data }]);
  }

  #fail(lane: string | undefined, error: unknown): void {
    const { status, headers, body } = codec.encodeFailure(reportFailure(this.#parts.services, mintToken(), error));
    socketSink(this.#socket, lane).respond(status, headers, body);
  }
}

function roleOf({ hints }: ClientRequest) {
  return hints.agent === undefined ? "main" : "subagent";
}
