export interface ColumnStyle {
  title: string;
  /** For figures, which are never cut. */
  align?: "right";
  /**
   * What gives when the terminal is narrow. An `id` keeps enough of its start to be typed, `wrap` goes on below, and a
   * `minor` column is left out. Any other text is cut: a path at its start, the rest at its end.
   */
  fit?: "id" | "wrap" | "minor";
}

interface Filled extends ColumnStyle {
  cells: string[];
}

const GAP = "  ";
const SHORTEST_TEXT = 14;
const SHORTEST_ID = 8;
const PATH = /^([/~]|[A-Za-z]:\\)/;
const DATE = /^\d{4}-\d\d-\d\d/;
const DOUBLE_WIDTH =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{Emoji_Presentation}\u3000-\u303f\uff01-\uff60]/gu;

/** A table at most `room` wide. If even its narrowest form is wider, each row becomes a list of its values. */
export function layOut(all: Filled[], room: number): string {
  const columns = [...all];
  const span = (widths: number[]) => widths.reduce((sum, width) => sum + width + GAP.length, -GAP.length);
  while (span(columns.map(leastWidth)) > room) {
    const minor = columns.findLastIndex(({ fit }) => fit === "minor");
    if (minor < 0) return stacked(all);
    columns.splice(minor, 1);
  }

  const sized = columns.map((column) => ({ ...column, width: fullWidth(column), least: leastWidth(column) }));
  for (let excess = span(sized.map(({ width }) => width)) - room; excess > 0; excess--) {
    const shrinkable = sized.filter(({ width, least }) => width > least);
    // The start of an id is as good as the whole, so ids give way first.
    const next = shrinkable.find(({ fit }) => fit === "id") ?? shrinkable.reduce((a, b) => (b.width > a.width ? b : a));
    next.width--;
  }
  const heading = rowLines(sized, ({ title, width }) => [title.toUpperCase().slice(0, width)]);
  const rows = (all[0]?.cells ?? []).flatMap((_, row) =>
    rowLines(sized, (column) => fitted(column.cells[row] ?? "", column)),
  );
  return [...heading, ...rows].join("\n");
}

type Sized = Filled & { width: number };

function rowLines(columns: Sized[], linesOf: (column: Sized) => string[]): string[] {
  const cells = columns.map(linesOf);
  return Array.from({ length: Math.max(...cells.map(({ length }) => length)) }, (_, line) =>
    columns
      .map(({ width, align }, at) => {
        const text = cells[at]?.[line] ?? "";
        const gap = " ".repeat(width - displayWidth(text));
        return align === "right" ? gap + text : text + gap;
      })
      .join(GAP)
      .trimEnd(),
  );
}

function stacked(columns: Filled[]): string {
  const width = Math.max(...columns.map(({ title }) => title.length));
  const record = (row: number) => columns.map(({ title, cells }) => `${title.padEnd(width)}${GAP}${cells[row]}`);
  return (columns[0]?.cells ?? []).map((_, row) => record(row).join("\n")).join("\n\n");
}

function fullWidth({ title, cells }: Filled): number {
  return cells.reduce((widest, cell) => Math.max(widest, displayWidth(cell)), displayWidth(title));
}

function leastWidth(column: Filled): number {
  const { title, cells, align, fit } = column;
  const full = fullWidth(column);
  if (align === "right" || cells.some((cell) => DATE.test(cell))) return full;
  return Math.min(full, Math.max(title.length, fit === "id" ? distinctLength(cells) : SHORTEST_TEXT));
}

/** How much of each id tells it from all the others. */
function distinctLength(ids: string[]): number {
  const sorted = [...new Set(ids)].sort();
  return sorted.reduce((longest, id, at) => {
    const next = sorted[at + 1] ?? "";
    let shared = 0;
    while (shared < id.length && id[shared] === next[shared]) shared++;
    return Math.max(longest, shared + 1);
  }, SHORTEST_ID);
}

function fitted(text: string, { width, fit }: Sized): string[] {
  if (displayWidth(text) <= width) return [text];
  if (fit === "id") return [head([...text], width).join("")];
  if (fit === "wrap") return wrapped(text, width);
  if (PATH.test(text))
    return [
      `…${head([...text].reverse(), width - 1)
        .reverse()
        .join("")}`,
    ];
  return [`${head([...text], width - 1).join("")}…`];
}

function wrapped(text: string, width: number): string[] {
  const lines: string[] = [];
  for (let rest = text; rest !== ""; ) {
    const room = head([...rest], width).join("");
    const space = rest.lastIndexOf(" ", room.length);
    const line = room === rest || space <= 0 ? room : rest.slice(0, space);
    lines.push(line);
    rest = rest.slice(line.length).trimStart();
  }
  return lines;
}

function head(characters: string[], width: number): string[] {
  let used = 0;
  const end = characters.findIndex((character) => {
    used += displayWidth(character);
    return used > width;
  });
  return end < 0 ? characters : characters.slice(0, end);
}

function displayWidth(text: string): number {
  return [...text.replace(/\p{M}/gu, "")].length + (text.match(DOUBLE_WIDTH)?.length ?? 0);
}
