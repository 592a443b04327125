import { PerformanceObserver } from "node:perf_hooks";
import { getHeapStatistics, setFlagsFromString } from "node:v8";

/** Until the heap and the buffers together near this, memory is spent to make full collections rare. */
const BUDGET_BYTES = 380 * 1024 * 1024;
/** How far the heap may grow between full collections, however little or much of the budget is left. */
const GROWTH_PERCENT = { least: 20, most: 200 };

/**
 * Fits V8's collector to a process that keeps some histories for hours and drops others at once. Node does not promise
 * that these flags go on working, so `THROUGHLINE_TUNE_HEAP=0` leaves the collector alone.
 */
export function tuneHeap(env: NodeJS.ProcessEnv = process.env, setFlag = setFlagsFromString): void {
  if (/^(0|false|no|off)$/i.test(env.THROUGHLINE_TUNE_HEAP?.trim() ?? "")) return;
  // Having seen histories last, V8 would put all later ones in the old generation, where only a full collection finds them.
  setFlag("--no-allocation-site-pretenuring");
  let percent: number | undefined;
  const adjust = () => {
    const { used_heap_size: heap, external_memory: buffers } = getHeapStatistics();
    const room = Math.round((10 * (BUDGET_BYTES - heap - buffers)) / heap) * 10;
    const due = Math.min(Math.max(room, GROWTH_PERCENT.least), GROWTH_PERCENT.most);
    if (due !== percent) setFlag(`--heap-growing-percent=${due}`);
    percent = due;
  };
  adjust();
  new PerformanceObserver(adjust).observe({ type: "gc" });
}
