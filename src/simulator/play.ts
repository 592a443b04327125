import type { ReplyState } from "./issuer.ts";
import { isObject } from "./json.ts";
import type { Answer, Context, Generation, Output, Protocol, Writer } from "./protocol.ts";
import { dataFrame, eventFrame } from "./protocol.ts";
import type { Call, FaultDetail, RawFault, ReplyItem, ReplyParts, Usage } from "./types.ts";
import { addOutput } from "./usage.ts";
import type { Wire } from "./wire.ts";

/** One reply on its way to the caller. */
export interface Performance {
  context: Context;
  protocol: Protocol;
  generation: Generation;
  state: ReplyState;
  reply: ReplyParts;
  /** Grows as items go out. */
  usage: Usage;
  wire: Wire;
  fault?: FaultDetail;
  /** The error that the fault stands for, if it is one. */
  error?: Answer;
}

const eventStream = { "content-type": "text/event-stream; charset=utf-8" };

export async function play(performance: Performance): Promise<void> {
  const { protocol, generation, state, reply, usage, wire, fault } = performance;
  const writer = generation.writer(state);
  const send = (frames: string[]) => sendFrames(performance, frames);
  if (fault?.type === "chunks") wire.chunkBytes = fault.bytes;
  if (fault?.type === "cut") wire.cut = { afterBytes: fault.afterBytes ?? Infinity, clean: fault.clean ?? false };
  if (generation.stream) wire.head(200, { ...(protocol.untypedStream ? {} : eventStream), ...generation.headers });

  await send(writer.open({ ...usage, ...reply.usage }));
  const faultAt = faultPosition(fault);
  let [sent, calls] = [0, 0];
  for (const item of itemsOf(performance)) {
    if ("wait" in item) {
      const { wait } = item;
      await (typeof wait === "number" ? wire.pause(wait) : typeof wait === "function" ? wait() : wait);
      continue;
    }
    if (sent++ === faultAt && (await interrupt(performance, writer))) return;
    const output = "call" in item ? callOutput(performance, item.call, calls++) : plainOutput(item);
    addOutput(usage, output);
    await send(writer.item(output));
    state.delivered(output);
  }
  if (sent <= faultAt && faultAt < Infinity && (await interrupt(performance, writer))) return;

  await send(writer.close(reply.stop ?? "end", Object.assign(usage, reply.usage)));
  state.delivered();
  if (generation.stream) wire.end();
  else await wire.answer({ status: 200, headers: generation.headers, body: writer.body() });
}

export async function playRaw(wire: Wire, { status = 200, headers, body = "", frames }: RawFault): Promise<void> {
  if (!frames) return wire.answer({ status, headers, body });
  wire.head(status, { ...eventStream, ...headers });
  for await (const frame of frames) {
    if (typeof frame === "string" || frame instanceof Uint8Array) await wire.write(frame);
    else await wire.write(isObject(frame) && "type" in frame ? eventFrame(frame) : dataFrame(frame));
  }
  wire.end();
}

async function sendFrames({ context, generation, wire }: Performance, frames: string[]): Promise<void> {
  wire.signal.throwIfAborted();
  if (!generation.stream) return;
  const frameMs = context.options.pace?.frameMs;
  if (!frameMs) return wire.write(frames.join(""));
  for (const frame of frames) {
    await wire.pause(frameMs);
    await wire.write(frame);
  }
}

/** How many items go out before the fault. */
function faultPosition(fault: FaultDetail | undefined): number {
  if (fault && "afterItems" in fault && fault.afterItems !== undefined) return fault.afterItems;
  return fault?.type === "cut" && fault.afterBytes === undefined ? 0 : Infinity;
}

/** Plays a fault in mid-reply, and says whether that ended it. */
async function interrupt(performance: Performance, writer: Writer): Promise<boolean> {
  const { generation, wire, fault, error } = performance;
  if (fault?.type === "silence") {
    await wire.pause(fault.ms);
    return false;
  }
  if (!error) return wire.hangUp();
  if (generation.stream) {
    await sendFrames(performance, writer.fail(error));
    wire.end();
  } else await wire.answer(error);
  return true;
}

function itemsOf({ context, generation, reply }: Performance): ReplyItem[] {
  const { search, text, calls = [], items = [] } = reply;
  const unprompted = generation.thinks && !items.some((item) => "reasoning" in item);
  const reasoning = reply.reasoning ?? (unprompted && `Weighing the next step (${context.issuer.id("thought")}).`);
  return [
    ...(reasoning === false ? [] : [{ reasoning }]),
    ...(search === undefined ? [] : [{ search }]),
    ...(text === undefined ? [] : [{ text }]),
    ...calls.map((call) => ({ call })),
    ...items,
  ];
}

function plainOutput(item: Exclude<ReplyItem, { call: Call } | { wait: unknown }>): Output {
  if ("reasoning" in item) return { type: "reasoning", text: item.reasoning, redacted: item.redacted ?? false };
  return "text" in item ? { type: "text", text: item.text } : { type: "search", query: item.search };
}

function callOutput({ context, protocol, generation }: Performance, call: Call, position: number): Output {
  const { name, args = {} } = call;
  const tool = generation.prompt.tools.find(
    (tool) => tool.name === name && (call.namespace === undefined || tool.namespace === call.namespace),
  );
  const repeated = context.options.callIds === "repeated";
  const id = call.id ?? (repeated ? `${protocol.callIdPrefix}_${position}` : context.issuer.id(protocol.callIdPrefix));
  const namespace = call.namespace ?? tool?.namespace;
  return { type: "call", id, name, namespace, tool, args: typeof args === "string" ? args : JSON.stringify(args) };
}
