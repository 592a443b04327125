import { expect, test, vi } from "vitest";
import { tuneHeap } from "../../src/cli/heap.ts";

test.each([
  [undefined, true],
  ["1", true],
  ["0", false],
  ["Off ", false],
])("with THROUGHLINE_TUNE_HEAP=%s, V8's flags are set: %s", (value, isTuned) => {
  const setFlag = vi.fn();
  tuneHeap({ THROUGHLINE_TUNE_HEAP: value }, setFlag);
  expect(setFlag.mock.calls.length > 0).toBe(isTuned);
});
