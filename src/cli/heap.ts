import { PerformanceObserver } from "node:perf_hooks";
import { getHeapStatistics, setFlagsFromString } from "node:v8";

const LARGE_HEAP_BYTES = 128 * 1024 * 1024;
const GROWTH_PERCENT = 20;

/**
 * On a machine with memory to spare, V8 lets the heap grow up to fourfold between full collections. That saves much time
 * while the heap is small, and wastes much memory once it is not.
 */
export function restrainLargeHeap(): void {
  let restrained = false;
  new PerformanceObserver(() => {
    const isLarge = getHeapStatistics().used_heap_size > LARGE_HEAP_BYTES;
    if (isLarge !== restrained) setFlagsFromString(`--heap-growing-percent=${isLarge ? GROWTH_PERCENT : 0}`);
    restrained = isLarge;
  }).observe({ type: "gc" });
}
