import fc from "fast-check";
import { beforeAll, describe, expect, test } from "vitest";
import { chatClient } from "../../src/protocols/chat/client.ts";
import { messagesClient } from "../../src/protocols/messages/client.ts";
import { responsesClient } from "../../src/protocols/responses/client.ts";
import { chatUpstreamFor } from "../../src/providers/quirks/chat.ts";
import { geminiUpstreamFor } from "../../src/providers/quirks/gemini.ts";
import { messagesUpstreamFor } from "../../src/providers/quirks/messages.ts";
import { responsesUpstreamFor } from "../../src/providers/quirks/responses.ts";
import { startSimulator } from "../../src/simulator/index.ts";
import { parseBody } from "../../src/wire/body.ts";
import { writeJson } from "../../src/wire/json-write.ts";
import { SseReader } from "../../src/wire/sse.ts";
import { splitAt } from "../support/chunks.ts";

const TEXT = "Voilà 😀,\n“two” files.";
const ARGS = { path: "naïve/😀.txt" };

const upstreams = [
  { name: "Responses", type: "openai", id: "gpt-5.5", codecFor: responsesUpstreamFor, client: responsesClient },
  { name: "Messages", type: "anthropic", id: "claude-opus-5-6", codecFor: messagesUpstreamFor, client: messagesClient },
  { name: "Gemini", type: "gemini", id: "gemini-3-pro-preview", codecFor: geminiUpstreamFor, client: undefined },
  { name: "Chat", type: "chat", preset: "openrouter", id: "m", codecFor: chatUpstreamFor, client: chatClient },
] as const;

const request = {
  system: [],
  items: [{ type: "message", role: "user", parts: [{ type: "text", text: "Go." }] }],
  tools: [{ kind: "function", name: "read" }],
  settings: { reasoning: { effort: "high", summary: true } },
} as const;

const isEnding = (event) => event.type === "end" || event.type === "failed";
const finished = (events) => events.filter((event) => event.type === "item_end");

describe.each(upstreams)("the $name reader", ({ type, preset, id, codecFor, client }: any) => {
  const codec = codecFor({ type, preset, native: false, official: false, model: { id } });
  const modes = client ? [false, true] : [false];
  let stream: Buffer;

  beforeAll(async () => {
    const sim = await startSimulator({ type, flavour: preset });
    sim.reply({ reasoning: "Hmm… 🤔", text: TEXT, calls: [{ name: "read", args: ARGS }, { name: "read" }] });
    const { path, headers, body } = codec.encode(request, {});
    const response = await fetch(sim.baseUrl + path, { method: "POST", headers, body: `${writeJson(body)}` });
    stream = Buffer.from(await response.arrayBuffer());
    await sim.close();
  });

  function readFrames(frames, relay: boolean) {
    const reader = codec.createReader({ relay, request });
    const events = [];
    for (const frame of frames) reader.read(frame, events);
    reader.finish(events);
    return events;
  }

  function read(chunks: Buffer[], relay: boolean) {
    const sse = new SseReader();
    return readFrames([...chunks.flatMap((chunk) => sse.read(chunk)), sse.finish() ?? []].flat(), relay);
  }

  test.each(modes)("gives the same events however the bytes are split (relay: %s)", (relay) => {
    const whole = read([stream], relay);
    const items = finished(whole).map(({ item }) => item);
    expect(items.map((item) => item.type)).toEqual(["reasoning", "message", "tool_call", "tool_call"]);
    expect([String(items[1].parts[0].text), JSON.parse(String(items[2].input))]).toEqual([TEXT, ARGS]);
    expect(whole.at(-1)).toMatchObject({ type: "end", stop: "tool_calls" });

    const property = fc.property(fc.array(fc.nat(stream.length), { maxLength: 200, size: "max" }), (cuts) => {
      expect(JSON.stringify(read(splitAt(stream, cuts), relay))).toBe(JSON.stringify(whole));
    });
    fc.assert(property, { seed: 1, numRuns: 30, examples: [[[...stream.keys()]]] });
  });

  test("gives exactly one ending after a cut at any byte, and never a part of an item as the whole", () => {
    const whole = finished(read([stream], false)).map((event) => JSON.stringify(event));
    const faults = [];
    for (let length = 0; length <= stream.length; length++) {
      const events = read([stream.subarray(0, length)], false);
      const items = finished(events).map((event) => JSON.stringify(event));
      if (events.findIndex(isEnding) !== events.length - 1 || events.length === 0) faults.push(`${length}: endings`);
      if (items.some((item, at) => item !== whole[at])) faults.push(`${length}: an item differs`);
      if (events.at(-1)?.type === "end" && items.length < whole.length) faults.push(`${length}: a quiet success`);
    }
    expect(faults).toEqual([]);
  });

  test.each(modes)("never throws, and keeps its events in order, however a stream is damaged (relay: %s)", (relay) => {
    const frames = new SseReader().read(stream);
    const junk = fc.constantFrom(null, 7, -1, 1e15, "", "x", true, [], [null], {}, undefined);
    const edits = fc.record({ at: fc.nat(frames.length - 1), how: fc.nat(9), place: fc.nat(), junk });
    const property = fc.property(fc.array(edits, { minLength: 1, maxLength: 2 }), (some) => {
      const events = readFrames(some.reduce(damage, frames), relay);
      expect(disorderIn(events)).toBeUndefined();
      if (relay && events[0].type === "start") expect(writeAll(client, events).length).toBeGreaterThan(0);
    });
    fc.assert(property, { seed: 1, numRuns: 600 });
  });
});

/** Drops a frame, repeats it, or replaces one value somewhere inside it. */
function damage(frames, { at, how, place, junk }) {
  const frame = frames[at];
  if (frame === undefined || how === 0) return frames.toSpliced(at, 1);
  if (how === 1 || frame.data === "[DONE]") return frames.toSpliced(at, 0, frame);
  const slotsOf = (holder) =>
    Object.entries(holder).flatMap(([key, value]) => [
      [holder, key],
      ...(value instanceof Object ? slotsOf(value) : []),
    ]);
  const data = JSON.parse(frame.data);
  const slots = slotsOf(data);
  const [holder, key] = slots[place % slots.length] ?? [{}, ""];
  holder[key] = junk;
  return frames.with(at, { ...frame, data: JSON.stringify(data) });
}

function disorderIn(events): string | undefined {
  if (events.length === 0 || events.findIndex(isEnding) !== events.length - 1) return "not exactly one ending, last";
  const open = new Set();
  for (const [at, { type, index }] of events.entries()) {
    if ((type === "start") !== (at === 0) && type !== "failed") return `${type} at ${at}`;
    if (type === "item_start" && open.has(index)) return "an item starts twice";
    if ((type === "delta" || type === "item_end") && !open.has(index)) return `${type} of an item that is not open`;
    if (type === "item_start") open.add(index);
    if (type === "item_end") open.delete(index);
  }
  return undefined;
}

function writeAll(client, events) {
  const body = { model: "m", max_tokens: 1, stream: true, [client.historyKey]: [{ role: "user", content: "Go." }] };
  const decoded = client.decode(parseBody(Buffer.from(JSON.stringify(body)), client.historyKey), {});
  const writer = client.createWriter(decoded, { token: "token", now: 0 });
  const frames = [];
  for (const event of events) writer.write(event, frames);
  return frames;
}
