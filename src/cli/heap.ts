import { PerformanceObserver } from "node:perf_hooks";
import { getHeapStatistics, setFlagsFromString } from "node:v8";

const LARGE_HEAP_BYTES = 128 * 1024 * 1024;
/** How far the heap may grow between full collections. Growth saves much time while it is small, and wastes memory later. */
const GROWTH_PERCENT = { small: 200, large: 20 };

/** Fits V8's collector to a process that keeps some histories for hours and drops others at once. */
export function tuneHeap(): void {
  // Having seen histories last, V8 would put all later ones in the old generation, where only a full collection finds them.
  setFlagsFromString("--no-allocation-site-pretenuring");
  let percent: number | undefined;
  const adjust = () => {
    const due = getHeapStatistics().used_heap_size > LARGE_HEAP_BYTES ? GROWTH_PERCENT.large : GROWTH_PERCENT.small;
    if (due !== percent) setFlagsFromString(`--heap-growing-percent=${due}`);
    percent = due;
  };
  adjust();
  new PerformanceObserver(adjust).observe({ type: "gc" });
}
