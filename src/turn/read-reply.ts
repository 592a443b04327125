import type { ReplyEvent } from "../conversation/events.ts";
import { FailureError } from "../conversation/failure.ts";
import type { ReplyReader } from "../protocols/codec.ts";
import type { UpstreamReply } from "../providers/target.ts";
import { SseReader } from "../wire/sse.ts";
import { parseJson } from "../wire/unknown.ts";

export interface Batch {
  readonly events: ReplyEvent[];
  /** How much of the reply has been read. */
  readonly bytes: number;
}

const isTerminal = (event: ReplyEvent | undefined) => event?.type === "end" || event?.type === "failed";

/** A reply's events, in one batch for each chunk that arrives. The last batch ends in `end` or `failed`, or it throws. */
export async function* readReply(
  { body }: UpstreamReply,
  reader: ReplyReader,
  { unary, maxBytes }: { unary: boolean; maxBytes: number },
): AsyncGenerator<Batch> {
  const sse = new SseReader();
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of body) {
    bytes += chunk.length;
    if (bytes > maxBytes) {
      throw new FailureError({
        kind: "malformed_reply",
        message: `The provider's reply is over ${maxBytes} bytes (limits.replyBytes).`,
      });
    }
    const events: ReplyEvent[] = [];
    if (unary) chunks.push(chunk);
    else for (const frame of sse.read(chunk)) reader.read(frame, events);
    yield { events, bytes };
    if (isTerminal(events.at(-1))) return;
  }

  const events: ReplyEvent[] = [];
  const last = unary ? { data: Buffer.concat(chunks).toString() } : sse.finish();
  // Half a frame is a cut, which the reader reports when it finds the reply unfinished.
  if (last !== undefined && (last.data === "[DONE]" || parseJson(last.data) !== undefined)) reader.read(last, events);
  reader.finish(events);
  yield { events, bytes };
}
