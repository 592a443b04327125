import fc from "fast-check";

const { THROUGHLINE_FUZZ_SEED = "1", THROUGHLINE_FUZZ_SCALE = "1" } = process.env;

/** The same few cases in every run, unless the environment asks for other ones, or for more. */
export const runs = (count: number) => ({ seed: +THROUGHLINE_FUZZ_SEED, numRuns: count * +THROUGHLINE_FUZZ_SCALE });

/** Up to three places at which some bytes are replaced by one of `pieces`, or by any byte. */
export const damage = (...pieces: string[]) =>
  fc.array(fc.tuple(fc.nat(), fc.nat(4), fc.oneof(fc.constantFrom("", ...pieces), fc.nat(255))), { maxLength: 3 });

export function damaged(text: string, places: [number, number, string | number][]): Buffer {
  return places.reduce((bytes, [where, removed, piece]) => {
    const at = where % (bytes.length + 1);
    const added = typeof piece === "number" ? Buffer.of(piece) : Buffer.from(piece);
    return Buffer.concat([bytes.subarray(0, at), added, bytes.subarray(at + removed)]);
  }, Buffer.from(text));
}
