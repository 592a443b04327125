import { expect, onTestFinished, test, vi } from "vitest";
import { BodyQueue } from "../../src/server/body/queue.ts";

test("large bodies are read two at a time, and neither a small one nor a stalled one is a reason to wait long", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const queue = new BodyQueue();
  const reading = new Map<string, () => void>();
  const read = (name: string, bytes = 4e6) =>
    queue.run(bytes, () => new Promise<void>((end) => reading.set(name, end)));
  const begun = () => [...reading.keys()].join(" ");

  const all = [read("a"), read("b"), read("c"), read("d"), read("e"), read("small", 100)];
  await vi.advanceTimersByTimeAsync(0);
  expect(begun()).toBe("a b small");
  reading.get("a")!();
  await vi.advanceTimersByTimeAsync(0);
  expect(begun()).toBe("a b small c");
  await vi.advanceTimersByTimeAsync(100);
  expect(begun()).toBe("a b small c d e");

  for (const end of reading.values()) end();
  await Promise.all(all);
  for (const name of ["f", "g", "h"]) void read(name);
  expect(begun()).toBe("a b small c d e f g");
});
