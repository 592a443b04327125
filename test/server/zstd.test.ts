import { expect, test } from "vitest";
import { decompressZstd } from "../../src/server/body/zstd.ts";
import { zstdFrame, zstdRaw, zstdRun } from "./zstd-frames.ts";

async function decompress(...frames: Buffer[]): Promise<string> {
  const chunks: Uint8Array[] = [];
  await decompressZstd(Buffer.concat(frames), (chunk) => chunks.push(chunk));
  return Buffer.concat(chunks).toString();
}

test("what the zstd command wrote is read, checksum and all", async () => {
  const written = "KLUv/QRYfQEAZAJ7Im1vZGVsIjogIm0iLCAiaW5wdXQiOiAiaFx1MDBlOWxsbyAifQEAFK+8lyeQREv7";
  expect(JSON.parse(await decompress(Buffer.from(written, "base64")))).toEqual({
    model: "m",
    input: "héllo ".repeat(2_000),
  });
});

test("tiny blocks, several frames and skippable ones are read in order", async () => {
  const skippable = Buffer.from("502a4d1802000000ffff", "hex");
  const first = zstdFrame([zstdRaw(Buffer.from("a")), zstdRun("b", 3), zstdRaw(Buffer.alloc(0))]);
  expect(await decompress(first, skippable, zstdFrame([zstdRaw(Buffer.from("c"))]))).toBe("abbbc");
});

test("a frame that asks for too much is refused before anything is allocated", async () => {
  await expect(decompress(zstdFrame([zstdRun("a", 1)], 31))).rejects.toThrow("window");
  await expect(decompress(Buffer.from("28b52ffda0ffffff7f0b000061", "hex"))).rejects.toThrow("64 MiB");
});
