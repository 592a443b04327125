import { expect, test } from "vitest";
import { KeptBytes } from "../../src/wire/kept-bytes.ts";

const FIVE_MIB = Buffer.alloc(5 * 1024 * 1024);

/** Uses each place once, and counts those whose bytes had to be made. */
function misses(places: KeptBytes[]): number {
  let made = 0;
  for (const place of places) {
    place.get(() => {
      made++;
      return FIVE_MIB;
    });
  }
  return made;
}

test("threads that take turns keep what fits, and idle ones make way for new ones", () => {
  const [earlier, later] = [5, 3].map((length) => Array.from({ length }, () => new KeptBytes()));
  expect([1, 2, 3, 4].map(() => misses(earlier))).toEqual([5, 5, 2, 2]);
  expect([1, 2, 3].map(() => misses(later))).toEqual([3, 3, 0]);
});
