import { setImmediate as breathe } from "node:timers/promises";
import { Decompress } from "fzstd";
import { invalidRequest } from "../../conversation/failure.ts";
import { MAX_BODY_BYTES, tooLarge } from "./limit.ts";

const MAGIC = 0xfd2fb528;
const SKIPPABLE = 0x184d2a5;
const RLE_BLOCK = 1;
/** fzstd moves its whole window after each block. This is a second or two of that. */
const MAX_MOVED_BYTES = 16 * 1024 ** 3;
const MAX_BLOCKS = 65_536;

/**
 * zstd where Node has none. fzstd allocates whatever window a frame asks for and never yields, so the frames are walked
 * here, and it is fed a block at a time. The format: https://www.rfc-editor.org/rfc/rfc8878#section-3.1
 */
export async function decompressZstd(bytes: Buffer, take: (chunk: Uint8Array) => void): Promise<void> {
  let blocks = 0;
  let moved = 0;
  const spend = (window: number) => {
    moved += window;
    if (++blocks > MAX_BLOCKS || moved > MAX_MOVED_BYTES) {
      throw invalidRequest("The zstd body has too many blocks for its window. Use a smaller window, or gzip.");
    }
  };
  for (let start = 0; start < bytes.length; ) {
    if (bytes.readUInt32LE(start) >>> 4 === SKIPPABLE) {
      spend(0);
      start += 8 + bytes.readUInt32LE(start + 4);
      continue;
    }
    const { window, headerBytes, checksumBytes } = readFrameHeader(bytes.subarray(start));
    const frame = new Decompress(take);
    let end = start + headerBytes;
    for (let last = false; !last; start = end) {
      const block = bytes.readUIntLE(end, 3);
      last = (block & 1) === 1;
      end += 3 + (((block >> 1) & 3) === RLE_BLOCK ? 1 : block >> 3) + (last ? checksumBytes : 0);
      if (end > bytes.length) throw new Error("The frame is cut short.");
      spend(window);
      frame.push(bytes.subarray(start, end), last);
      await breathe();
    }
  }
}

function readFrameHeader(frame: Buffer): { window: number; headerBytes: number; checksumBytes: number } {
  if (frame.readUInt32LE(0) !== MAGIC) throw new Error("Not a zstd frame.");
  const flags = frame.readUInt8(4);
  const singleSegment = (flags & 0x20) !== 0;
  const sizeAt = (singleSegment ? 5 : 6) + ((1 << (flags & 3)) >> 1);
  const sizeBytes = flags >> 6 === 0 ? Number(singleSegment) : 1 << (flags >> 6);
  let size = sizeBytes === 2 ? 256 : 0;
  for (let at = 0; at < sizeBytes; at++) size += frame.readUInt8(sizeAt + at) * 256 ** at;
  if (size > MAX_BODY_BYTES) throw tooLarge(" once decompressed");
  const descriptor = frame.readUInt8(5);
  const window = singleSegment ? size : 2 ** (10 + (descriptor >> 3)) * (1 + (descriptor & 7) / 8);
  if (window > MAX_BODY_BYTES) throw invalidRequest("The zstd body asks for a window larger than any body may be.");
  return { window, headerBytes: sizeAt + sizeBytes, checksumBytes: flags & 4 };
}
