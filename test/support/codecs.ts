import type { ReplyEvent } from "../../src/conversation/events.ts";
import type { ModelRequest } from "../../src/conversation/request.ts";
import type { UpstreamCodec } from "../../src/protocols/codec.ts";
import { writeJson } from "../../src/wire/json-write.ts";

export const modelRequest = (parts: Partial<ModelRequest> = {}): ModelRequest => ({
  system: [],
  items: [],
  tools: [],
  settings: {},
  ...parts,
});

/** What a codec would send, with the body both as text and parsed. */
export function encoded(codec: UpstreamCodec, request: ModelRequest, headers = {}) {
  const result = codec.encode(request, headers);
  const text = writeJson(result.body).toString();
  return { ...result, text, body: JSON.parse(text) };
}

/** Reads a whole stream, given as event objects or as the text of their data. */
export function readAll(codec: UpstreamCodec, stream: any[], relay = false): any[] {
  const reader = codec.createReader({ relay, request: modelRequest() });
  const events: ReplyEvent[] = [];
  for (const event of stream) {
    reader.read({ event: event.type, data: typeof event === "string" ? event : JSON.stringify(event) }, events);
  }
  reader.finish(events);
  return events;
}

export const finishedItems = (events: any[]) =>
  events.flatMap((event) => (event.type === "item_end" ? event.item : []));
