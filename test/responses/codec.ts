import { responsesClient } from "../../src/protocols/responses/client.ts";
import { responsesUpstreamFor } from "../../src/providers/quirks/responses.ts";
import { parseBody } from "../../src/wire/body.ts";
import { writeJson } from "../../src/wire/json-write.ts";

export function decode(body, headers = {}) {
  const text = typeof body === "string" ? body : JSON.stringify({ model: "m", input: "hi", ...body });
  return responsesClient.decode(parseBody(Buffer.from(text), "input"), headers);
}

export function upstream(id = "gpt-5.5", query = {}) {
  return responsesUpstreamFor({ type: "openai", native: false, official: true, model: { id }, ...query });
}

export const sent = (encoded) => JSON.parse(String(writeJson(encoded.body)));

/** The events that a stream of these frames gives, to its close. */
export function read(frames, { relay = true, body = {} } = {}) {
  const reader = upstream().createReader({ relay, request: decode(body).request });
  const events: any[] = [];
  for (const frame of frames) {
    reader.read(
      typeof frame === "string" ? { data: frame } : { event: frame.type, data: JSON.stringify(frame) },
      events,
    );
  }
  reader.finish(events);
  return events;
}

export function write(events, client = decode({})) {
  const writer = responsesClient.createWriter(client, { token: "tl1", now: 1000 });
  const frames: any[] = [];
  for (const event of events) event === "keep-alive" ? writer.keepAlive(frames) : writer.write(event, frames);
  return { frames, events: frames.map(({ data }) => JSON.parse(data)), body: () => JSON.parse(writer.body()) };
}

export const message = (text, id = "msg_1") => ({
  id,
  type: "message",
  role: "assistant",
  content: text ? [{ type: "output_text", text, annotations: [] }] : [],
});
export const created = (id = "resp_1") => ({ type: "response.created", response: { id, output: [] } });
export const added = (item, output_index = 0) => ({ type: "response.output_item.added", output_index, item });
export const done = (item, output_index = 0) => ({ type: "response.output_item.done", output_index, item });
export const completed = (response = {}) => ({
  type: "response.completed",
  response: { id: "resp_1", object: "response", model: "m", status: "completed", output: [], ...response },
});
export const textDelta = (delta, place = {}) => ({
  type: "response.output_text.delta",
  output_index: 0,
  content_index: 0,
  delta,
  ...place,
});
