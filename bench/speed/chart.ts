import { figure, median } from "./figures.ts";

interface Point {
  readonly x: number;
  readonly label: string;
  /** Drawn as their median, in a band from the least to the greatest. */
  readonly values: readonly number[];
}

export interface Panel {
  readonly title: string;
  readonly series: readonly { readonly name: string; readonly points: readonly Point[] }[];
}

const PANEL = { width: 450, left: 50, right: 330, top: 70, bottom: 340 };
const COLOURS = ["#cc79a7", "#b87a00", "#0072b2", "#767676"];
const LABEL_GAP = 14;

type Scale = (value: number) => number;

function logScale(least: number, most: number, from: number, to: number): Scale {
  return (value) => Math.round(from + ((to - from) * Math.log(value / least)) / Math.log(most / least));
}

function text(x: number, y: number, content: string, attributes = ""): string {
  return `<text x="${x}" y="${y}" ${attributes}>${content.replace(/[&<]/g, (sign) => `&#${sign.charCodeAt(0)};`)}</text>`;
}

/** Panels side by side, on logarithmic axes that they share. */
export function drawChart(title: string, panels: readonly Panel[]): string {
  const values = panels.flatMap(({ series }) => series.flatMap(({ points }) => points.flatMap(({ values }) => values)));
  const [least, most] = [Math.min(...values) / 1.2, Math.max(...values) * 1.2];
  const ticks = [0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000].filter((tick) => tick > least && tick < most);
  const y = logScale(least, most, PANEL.bottom, PANEL.top);
  const box = `0 0 ${PANEL.width * panels.length} ${PANEL.bottom + 35}`;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="${box}" font-family="sans-serif" font-size="12" role="img">`,
    `<title>${title}</title><rect width="100%" height="100%" fill="#fff"/>`,
    text(PANEL.left, 24, title, 'font-size="15"'),
    ...panels.map((panel, at) => `<g transform="translate(${at * PANEL.width})">\n${drawPanel(panel, y, ticks)}\n</g>`),
    "</svg>\n",
  ].join("\n");
}

function drawPanel({ title, series }: Panel, y: Scale, ticks: readonly number[]): string {
  const columns = series[0]?.points ?? [];
  const x = logScale(columns[0]?.x ?? 1, columns.at(-1)?.x ?? 1, PANEL.left, PANEL.right);
  const shapes = [text(PANEL.left, PANEL.top - 14, title, 'font-weight="bold"')];
  for (const tick of ticks) {
    shapes.push(`<path d="M${PANEL.left} ${y(tick)}H${PANEL.right}" stroke="#e4e4e4"/>`);
    shapes.push(text(PANEL.left - 8, y(tick) + 4, String(tick), 'text-anchor="end"'));
  }
  for (const column of columns) shapes.push(text(x(column.x), PANEL.bottom + 20, column.label, 'text-anchor="middle"'));

  const lines = series
    .map(({ name, points }, at) => ({
      name,
      colour: COLOURS[at],
      points: points.filter(({ values }) => values.length),
    }))
    .filter(({ points }) => points.length > 0)
    .map((line) => ({ ...line, last: median(line.points.at(-1)?.values ?? []) }));
  let labelY = 0;
  for (const { name, colour, points, last } of lines.sort((a, b) => b.last - a.last)) {
    const through = (pick: (values: readonly number[]) => number) =>
      points.map((point) => `${x(point.x)},${y(pick(point.values))}`);
    const band = [...through((values) => Math.max(...values)), ...through((values) => Math.min(...values)).reverse()];
    labelY = Math.max(labelY + LABEL_GAP, y(last) + 4);
    shapes.push(`<polygon points="${band.join(" ")}" fill="${colour}" opacity="0.18"/>`);
    shapes.push(`<polyline points="${through(median).join(" ")}" fill="none" stroke="${colour}" stroke-width="2"/>`);
    shapes.push(text(PANEL.right + 6, labelY, `${name} ${figure(last)}`, `fill="${colour}"`));
  }
  return shapes.join("\n");
}
