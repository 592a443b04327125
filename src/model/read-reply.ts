import type { Frame, ReplyEvent } from "../conversation/events.ts";
import { type Failure, FailureError } from "../conversation/failure.ts";
import type { ReplyReader, UpstreamCodec } from "../protocols/codec.ts";
import { readingFailure } from "../protocols/reply-failures.ts";
import type { UpstreamReply } from "../providers/target.ts";
import { Json } from "../wire/json.ts";
import { SseReader } from "../wire/sse.ts";
import { parseJson } from "../wire/unknown.ts";

export interface Batch {
  readonly events: ReplyEvent[];
  /** How much of the reply has been read. */
  readonly bytes: number;
}

export const CUT: Failure = { kind: "cut", message: "The provider's reply ended before it was complete." };

const isTerminal = (event: ReplyEvent | undefined) => event?.type === "end" || event?.type === "failed";

/** A reply's events, in one batch for each chunk that arrives. The last batch ends in `end` or `failed`, or it throws. */
export async function* readReply(
  { body }: UpstreamReply,
  reader: ReplyReader,
  { unary, maxBytes, asStream }: { unary: boolean; maxBytes: number } & Pick<UpstreamCodec, "asStream">,
): AsyncGenerator<Batch> {
  const sse = new SseReader();
  const chunks: Buffer[] = [];
  let events: ReplyEvent[] = [];
  let bytes = 0;
  let isJson: boolean | undefined = unary || undefined;
  for await (const chunk of body) {
    bytes += chunk.length;
    if (bytes > maxBytes) {
      throw new FailureError({
        kind: "malformed_reply",
        message: `The provider's reply is over ${maxBytes} bytes (limits.replyBytes).`,
      });
    }
    if (isJson === undefined && /^\s*</.test(chunk.toString("utf8", 0, 256))) throw webPage(chunk);
    isJson ??= opensJson(chunk);
    if (isJson) chunks.push(chunk);
    else for (const frame of sse.read(chunk)) reader.read(frame, events);
    const isOver = isTerminal(events.at(-1));
    // Gemini's reply ends with its body. In one batch, its last items and its ending share a commit.
    if (body.isSpent && !isOver) break;
    yield { events, bytes };
    if (isOver) return;
    events = [];
  }

  const last = isJson ? { data: Buffer.concat(chunks).toString() } : sse.finish();
  // Half a frame is a cut, which the reader reports when it finds the reply unfinished.
  if (last !== undefined && (last.data === "[DONE]" || parseJson(last.data) !== undefined)) {
    for (const frame of isJson && !unary ? unfold(last, asStream) : [last]) reader.read(frame, events);
  }
  reader.finish(events);
  yield { events, bytes };
}

/** Some servers ignore `stream`, or put an error in a 200, whatever they call its type. Undefined for white space. */
function opensJson(chunk: Buffer): boolean | undefined {
  const first = chunk.find((byte) => byte > 0x20);
  return first === undefined ? undefined : "{[".includes(String.fromCharCode(first));
}

/** A site answers any path with its front page, and a captive proxy with its own. */
function webPage(opening: Buffer): FailureError {
  const title = /<title[^>]*>\s*([^<]{1,80})/i.exec(opening.toString("utf8", 0, 8192))?.[1]?.trim();
  const page = `an HTML page${title ? ` ("${title}")` : ""}`;
  const message = `The provider answered with ${page}, and not with a model's reply. Check its base URL (baseUrl).`;
  return new FailureError({ kind: "malformed_reply", message });
}

function unfold({ data }: Frame, asStream: UpstreamCodec["asStream"]): Frame[] {
  try {
    return asStream(Json.parse(data));
  } catch (error) {
    throw new FailureError(readingFailure(error));
  }
}
