import type { ContentEvent, End, Failed, Frame, Other, Start, StopReason } from "../../conversation/events.ts";
import { RawJson } from "../../conversation/text.ts";
import { Json } from "../../wire/json.ts";
import { patchJson, type Writable, type WritableObject, writeJson } from "../../wire/json-write.ts";
import { asFields, asNumber } from "../../wire/unknown.ts";
import type { ReplyWriter } from "../codec.ts";
import type { ResponsesRequest } from "./decode.ts";
import { TranslatedItem } from "./translated-item.ts";
import { readUsage, writeUsage } from "./usage.ts";
import { streamError } from "./write-failure.ts";

/** These only tell whether a frame needs patching, which spares parsing the great many that do not. */
const SEQUENCE = /"sequence_number": ?(\d+)/;
const OUTPUT_INDEX = /"output_index": ?(\d+)/;
const TYPE = /"type": ?"([^"]+)"/;

const SNAPSHOTS = new Set(["response.queued", "response.in_progress"]);
const ECHOED = [
  ...["parallel_tool_calls", "tool_choice", "temperature", "top_p", "max_output_tokens", "reasoning", "text"],
  ...["metadata", "store"],
];
const INCOMPLETE: Partial<Record<StopReason, string>> = {
  length: "max_output_tokens",
  context_full: "max_output_tokens",
  refusal: "content_filter",
};

interface Slot {
  /** The item's place in the client's reply. */
  readonly index: number;
  readonly translated?: TranslatedItem;
}

type Changes = Record<string, Writable | undefined>;

export class ResponsesWriter implements ReplyWriter {
  readonly #request: ResponsesRequest;
  readonly #reply: { token: string; now: number };
  readonly #slots = new Map<number, Slot>();
  /** Finished items by their place. A relayed one stays in its frame until it is needed. */
  readonly #output: (RawJson | Frame | undefined)[] = [];
  #frames: Frame[] = [];
  #id: string;
  #sequence = 0;
  #inProgress = false;
  #response: RawJson | undefined;

  constructor(request: ResponsesRequest, reply: { token: string; now: number }) {
    this.#request = request;
    this.#reply = reply;
    this.#id = `resp_${reply.token}`;
  }

  write(event: Start | ContentEvent | End | Failed, frames: Frame[]): void {
    this.#frames = frames;
    if (event.type === "start") this.#start(event);
    else if (event.type === "end") this.#end(event);
    else if (event.type === "failed") this.#fail(event);
    else if (event.type === "other") this.#other(event);
    else this.#item(event);
  }

  /** Codex's idle timer ignores comments, and this is the one empty event that the SDKs accept. */
  keepAlive(frames: Frame[]): void {
    frames.push({ event: "keepalive", data: `{"type":"keepalive","sequence_number":${this.#sequence++}}` });
  }

  body(): string {
    return String(this.#response);
  }

  #start({ id, frame }: Start): void {
    if (frame !== undefined) {
      this.#id = id ?? this.#id;
      const theirs = responseIn(frame);
      const lacking = theirs !== undefined && theirs.get("output") === undefined;
      this.#relay(frame, undefined, lacking ? { response: patchJson(theirs, { output: [] }) } : undefined);
      return;
    }
    const members = `"response":${this.#snapshot("in_progress")}`;
    this.#emit("response.created", members);
    this.#emit("response.in_progress", members);
    this.#inProgress = true;
  }

  #item(event: Exclude<ContentEvent, Other>): void {
    if (event.type === "item_start") {
      if (event.frame === undefined && event.item.type === "unknown") {
        this.#slots.delete(event.index);
        return;
      }
      const index = this.#output.push(undefined) - 1;
      const token = event.item.id ?? `${index}_${this.#reply.token}`;
      const translated = event.frame ? undefined : new TranslatedItem(event.item, index, token, this.#emit);
      this.#slots.set(event.index, { index, translated });
    }
    const slot = this.#slots.get(event.index);
    if (slot === undefined) return;
    if (slot.translated !== undefined) {
      if (event.type === "delta") slot.translated.delta(event.part ?? 0, event.text);
      if (event.type === "item_end") this.#output[slot.index] = slot.translated.end(event.item);
    } else if (event.frame !== undefined) {
      this.#relay(event.frame, slot.index);
      if (event.type === "item_end") this.#output[slot.index] = event.frame;
    }
  }

  #other({ index, frame }: Other): void {
    if (index !== undefined) {
      const slot = this.#slots.get(index);
      if (slot !== undefined && slot.translated === undefined) this.#relay(frame, slot.index);
      return;
    }
    const type = frame.event ?? TYPE.exec(frame.data)?.[1] ?? "";
    if (!SNAPSHOTS.has(type)) {
      if (!(this.#request.fromSdk && type.startsWith("codex."))) this.#relay(frame);
      return;
    }
    // A later attempt's empty snapshot would wipe what an SDK has gathered.
    if (this.#inProgress || this.#output.length > 0 || !frame.data.includes(JSON.stringify(this.#id))) return;
    this.#inProgress = type === "response.in_progress";
    this.#relay(frame);
  }

  #end({ stop, usage, frame }: End): void {
    const reason = INCOMPLETE[stop];
    const status = reason === undefined ? "completed" : "incomplete";
    const theirs = responseIn(frame);
    if (frame === undefined || theirs === undefined) {
      const details = reason === undefined ? null : { reason };
      const endTurn = stop === "pause" ? false : undefined;
      this.#finish(status, { incomplete_details: details, usage: writeUsage(usage), end_turn: endTurn });
      return;
    }
    const changes = this.#corrections(theirs);
    const reported = asFields(theirs.get("usage")?.value());
    const agrees = JSON.stringify(writeUsage(readUsage(reported))) === JSON.stringify(writeUsage(usage));
    if (usage !== undefined && !(agrees && asNumber(reported?.total_tokens) !== undefined))
      changes.usage = writeUsage(usage);
    if (stop === "pause" && theirs.get("end_turn") === undefined) changes.end_turn = false;
    this.#relayEnding(frame, theirs, status, changes);
  }

  #fail({ failure, frame }: Failed): void {
    // An ending that could not be stored was never sent, and this one takes its number.
    if (this.#response !== undefined) this.#sequence--;
    const theirs = responseIn(frame);
    if (frame !== undefined && theirs !== undefined) {
      this.#relayEnding(frame, theirs, "failed", this.#corrections(theirs));
      return;
    }
    // A bare `error` event becomes `response.failed` too, since Codex would drop its message.
    const error = streamError(failure);
    const theirCode = frame !== undefined && failure.kind !== "context_overflow" ? failure.code : undefined;
    this.#finish("failed", { error: { ...error, code: theirCode ?? error.code } });
  }

  /** Where the last attempt's account of the response is not the client's. The Codex backend lists no output at all. */
  #corrections(theirs: Json): Changes {
    const changes: Changes = {};
    const listed = theirs.get("output");
    const finished = this.#output.filter((item) => item !== undefined);
    const sameId = theirs.get("id")?.value() === this.#id;
    const sameItems =
      listed?.kind === "array" &&
      listed.list().length === finished.length &&
      !finished.some((item) => item instanceof RawJson);
    if (!sameId) changes.id = this.#id;
    if (!sameId || !sameItems) changes.output = this.#items();
    const previous = this.#request.previousResponseId;
    if (previous !== undefined) changes.previous_response_id = previous;
    return changes;
  }

  #relayEnding(frame: Frame, theirs: Json, status: string, changes: Changes): void {
    const type = `response.${status}`;
    // Without `object`, the SDKs do not gather a reply's text.
    for (const [key, value] of Object.entries({ object: "response", status, model: this.#request.model })) {
      if (theirs.get(key) === undefined) changes[key] = value;
    }
    const intact = Object.keys(changes).length === 0;
    this.#response = intact ? theirs : patchJson(theirs, changes);
    if (intact && frame.data.includes(`"${type}"`)) this.#relay(frame);
    else this.#relay({ event: type, data: frame.data }, undefined, { type, response: this.#response });
  }

  #finish(status: string, fields: WritableObject): void {
    this.#response = this.#snapshot(status, fields);
    this.#emit(`response.${status}`, `"response":${this.#response}`);
  }

  #snapshot(status: string, fields: WritableObject = {}): RawJson {
    const { model, request, previousResponseId } = this.#request;
    const members = request.wire?.members;
    // Codex reads neither, and they are most of its request.
    const bulky = members?.has("client_metadata") ? [] : ["instructions", "tools"];
    const echoed = [...ECHOED, ...bulky].flatMap((key) => (members?.has(key) ? [[key, members.get(key)]] : []));
    return writeJson({
      id: this.#id,
      object: "response",
      created_at: Math.floor(this.#reply.now / 1000),
      status,
      model,
      output: this.#items(),
      error: null,
      incomplete_details: null,
      usage: null,
      previous_response_id: previousResponseId ?? null,
      parallel_tool_calls: true,
      tool_choice: "auto",
      tools: [],
      ...Object.fromEntries(echoed),
      ...fields,
    });
  }

  #items(): RawJson[] {
    return this.#output.flatMap((item) => {
      if (item === undefined) return [];
      return item instanceof RawJson ? item : Json.parse(item.data).need("item");
    });
  }

  readonly #emit = (type: string, members: string): void => {
    this.#frames.push({ event: type, data: `{"type":"${type}",${members},"sequence_number":${this.#sequence++}}` });
  };

  #relay(frame: Frame, index?: number, given?: Changes): void {
    let changes = given;
    const sequence = this.#sequence++;
    if (differs(SEQUENCE, frame, sequence)) changes = { ...changes, sequence_number: sequence };
    if (index !== undefined && differs(OUTPUT_INDEX, frame, index)) changes = { ...changes, output_index: index };
    this.#frames.push(
      changes ? { event: frame.event, data: String(patchJson(RawJson.of(frame.data), changes)) } : frame,
    );
  }
}

function differs(pattern: RegExp, { data }: Frame, expected: number): boolean {
  const found = pattern.exec(data);
  return found !== null && Number(found[1]) !== expected;
}

function responseIn(frame: Frame | undefined): Json | undefined {
  const response = frame && Json.parse(frame.data).get("response");
  return response?.kind === "object" ? response : undefined;
}
