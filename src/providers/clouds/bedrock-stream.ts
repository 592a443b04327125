import type { Frame } from "../../conversation/events.ts";
import { malformed } from "../../protocols/reply-failures.ts";
import { formatSse } from "../../wire/sse.ts";
import { asFields, asString, parseJson } from "../../wire/unknown.ts";
import { readBedrockError } from "./bedrock-errors.ts";
import { errorBody } from "./claude.ts";
import type { EventStreamCodec } from "./libraries/aws.ts";

/** Each message opens with its own length, in four bytes. */
const LENGTH_BYTES = 4;
/** AWS allows no more, so a greater length is damage and must not be waited for. */
const LONGEST_MESSAGE = 25 * 1024 * 1024;

const textOf = (bytes: Uint8Array | string) => Buffer.from(bytes).toString();

/** InvokeModel's binary stream, as the events that Anthropic would have sent. A message that is cut off is left out. */
export async function* asServerSentEvents(body: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const { EventStreamCodec } = await import("./libraries/aws.ts");
  const codec = new EventStreamCodec(textOf, (text) => Buffer.from(text));
  let unread: Buffer = Buffer.alloc(0);
  for await (const chunk of body) {
    unread = unread.length === 0 ? chunk : Buffer.concat([unread, chunk]);
    const frames: Frame[] = [];
    while (unread.length >= LENGTH_BYTES) {
      const length = unread.readUInt32BE();
      if (length > LONGEST_MESSAGE) throw malformed("a message claims to be longer than any can be");
      if (length > unread.length) break;
      const frame = frameOf(decode(codec, unread.subarray(0, length)));
      if (frame !== undefined) frames.push(frame);
      unread = unread.subarray(length);
    }
    if (frames.length > 0) yield formatSse(frames);
  }
}

function decode(codec: EventStreamCodec, bytes: Buffer) {
  try {
    return codec.decode(bytes);
  } catch {
    throw malformed("a message does not match its checksum");
  }
}

function frameOf({ headers, body }: ReturnType<typeof decode>): Frame | undefined {
  const named = (name: string) => asString(headers[name]?.value);
  const exception = named(":exception-type") ?? named(":error-code");
  if (exception !== undefined) {
    const words = body.length > 0 ? textOf(body) : JSON.stringify({ message: named(":error-message") });
    return { event: "error", data: errorBody(readBedrockError(500, { "x-amzn-errortype": exception }, words)) };
  }
  const encoded = asString(asFields(parseJson(textOf(body)))?.bytes);
  if (named(":event-type") !== "chunk" || encoded === undefined) return undefined;
  const data = Buffer.from(encoded, "base64").toString();
  const event = parseJson(data);
  if (event === undefined) throw malformed("an event is not JSON");
  // One with no type only keeps the connection alive.
  const type = asString(asFields(event)?.type);
  return type === undefined ? undefined : { event: type, data };
}
