import { useLayoutEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { NONE } from "../format.ts";
import { t } from "../text/index.ts";

export interface ChartProps {
  title: string;
  /** The figure for the whole range. Pointing at a period shows that period's instead. */
  total: string;
  kind: "bars" | "line";
  color: string;
  labels: readonly string[];
  values: readonly (number | null)[];
  format(value: number): string;
  tick(value: number): string;
  max?: number;
  onChoose(index: number): void;
}

const HEIGHT = 130;
// A canvas cannot follow the theme, so these greys are chosen to read on both.
const AXIS = { stroke: "#7d8590", font: "11px Inter, system-ui, sans-serif", ticks: { show: false } };
const GRID = { stroke: "#7d859029", width: 1 };

export function Chart(props: ChartProps) {
  const { title, total, labels, values, format } = props;
  const holder = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot | undefined>(undefined);
  const latest = useRef(props);
  latest.current = props;
  const [pointed, setPointed] = useState<number | undefined>(undefined);

  useLayoutEffect(() => {
    const element = holder.current;
    if (!element) return;
    const options = optionsFor(() => latest.current, setPointed);
    const chart = new uPlot({ ...options, width: element.clientWidth, height: HEIGHT }, [[], []], element);
    const resizing = new ResizeObserver(() => chart.setSize({ width: element.clientWidth, height: HEIGHT }));
    resizing.observe(element);
    plot.current = chart;
    return () => {
      resizing.disconnect();
      chart.destroy();
    };
  }, []);
  useLayoutEffect(() => plot.current?.setData([values.map((_, index) => index), [...values]]), [values]);

  function step(event: KeyboardEvent) {
    const last = values.length - 1;
    const from = pointed ?? last + 1;
    const to = { ArrowLeft: from - 1, ArrowRight: from + 1, Home: 0, End: last }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    setPointed(Math.min(Math.max(to, 0), last));
  }

  const value = pointed === undefined ? undefined : values[pointed];
  return (
    <figure class="card chart">
      <figcaption aria-live="polite">
        <span class="muted">{pointed === undefined ? title : `${title} · ${labels[pointed]}`}</span>
        <strong>{value === undefined ? total : value === null ? NONE : format(value)}</strong>
      </figcaption>
      <button
        type="button"
        aria-label={t.usage.chartKeys(title)}
        onKeyDown={step}
        onBlur={() => setPointed(undefined)}
        onClick={() => pointed === undefined || props.onChoose(pointed)}
      >
        <div ref={holder} aria-hidden="true" />
      </button>
    </figure>
  );
}

function optionsFor(props: () => ChartProps, onPoint: (index: number | undefined) => void) {
  const { kind, color, max } = props();
  const series: uPlot.Series =
    kind === "bars"
      ? { fill: color, width: 0, points: { show: false }, paths: uPlot.paths.bars?.({ size: [0.68, 28] }) }
      : { stroke: color, width: 2, spanGaps: true, points: { show: true, size: 4, fill: color } };
  return {
    padding: [12, 14, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false, click: () => {} }, points: { show: false } },
    scales: {
      x: { time: false, range: () => [-0.6, props().values.length - 0.4] },
      y: { range: (_, _low, high) => [0, max ?? (high > 0 ? high * 1.1 : 1)] },
    },
    axes: [
      {
        ...AXIS,
        size: 26,
        gap: 9,
        space: 52,
        incrs: [1, 2, 3, 6, 8, 12, 24, 60, 120],
        grid: { show: false },
        values: (_, ticks) => ticks.map((index) => props().labels[index] ?? ""),
      },
      { ...AXIS, size: 46, space: 24, grid: GRID, values: (_, ticks) => ticks.map((tick) => props().tick(tick)) },
    ],
    series: [{}, series],
    hooks: { setCursor: [({ cursor }) => onPoint(cursor.idx ?? undefined)] },
  } satisfies Partial<uPlot.Options>;
}
