import type { Frame } from "../../conversation/events.ts";
import { RawJson } from "../../conversation/text.ts";
import { patchJson } from "../../wire/json-write.ts";
import { asNumber, type Fields } from "../../wire/unknown.ts";
import type { Channel, OpenItem } from "./open-item.ts";

/* What a terse server leaves out of its frames, and the SDKs' stream helpers cannot do without. */

const PART_ADDED: Record<Channel, string> = {
  content: "response.content_part.added",
  summary: "response.reasoning_summary_part.added",
};
const PART_OF_EVENT = /^response\.(?:(output_text|refusal|reasoning_text|content_part)|reasoning_summary_\w+)\./;
const EMPTY_PARTS: Record<string, Fields> = {
  refusal: { type: "refusal", refusal: "" },
  reasoning_text: { type: "reasoning_text", text: "" },
  content: { type: "output_text", text: "", annotations: [] },
  summary: { type: "summary_text", text: "" },
};

/** An event of an item as the client gets it: with its indexes, and after the announcement of its part. */
export function completeFrames(open: OpenItem, type: string, event: Fields, frame: Frame): Frame[] {
  const match = PART_OF_EVENT.exec(type);
  if (match === null) return [withIndexes(frame, event, { output_index: open.index })];
  const channel = match[1] === undefined ? "summary" : "content";
  const key = channel === "content" ? "content_index" : "summary_index";
  const part = asNumber(event[key]) ?? 0;
  if (type === PART_ADDED[channel]) open.parts[channel] = Math.max(open.parts[channel], part + 1);

  const frames: Frame[] = [];
  while (open.parts[channel] <= part) {
    const place = { item_id: open.item.id, output_index: open.index, [key]: open.parts[channel]++ };
    const empty = EMPTY_PARTS[match[1] ?? ""] ?? EMPTY_PARTS[channel];
    const added = { type: PART_ADDED[channel], ...place, part: empty, sequence_number: 0 };
    frames.push({ event: added.type, data: JSON.stringify(added) });
  }
  const isPlaced = event.output_index !== undefined && event[key] !== undefined;
  frames.push(isPlaced ? frame : withIndexes(frame, event, { output_index: open.index, [key]: part }));
  return frames;
}

export function withIndexes(frame: Frame, event: Fields, indexes: Record<string, number>): Frame {
  if (Object.keys(indexes).every((key) => event[key] !== undefined)) return frame;
  return { event: frame.event, data: String(patchJson(RawJson.of(frame.data), indexes)) };
}
