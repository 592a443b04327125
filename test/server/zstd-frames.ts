// Node 20 cannot compress with zstd, so frames are put together here: https://www.rfc-editor.org/rfc/rfc8878#section-3.1

function block(type: number, size: number, content: Buffer): Buffer {
  const header = Buffer.alloc(3);
  header.writeUIntLE((size << 3) | (type << 1), 0, 3);
  return Buffer.concat([header, content]);
}

export const zstdRaw = (bytes: Buffer) => block(0, bytes.length, bytes);

export const zstdRun = (character: string, times: number) => block(1, times, Buffer.from(character));

export function zstdFrame(blocks: Buffer[], windowLog = 17): Buffer {
  const header = Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0, (windowLog - 10) << 3]);
  const frame = Buffer.concat([header, ...blocks]);
  frame[frame.length - blocks.at(-1)!.length] |= 1;
  return frame;
}
