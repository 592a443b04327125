const LARGE_BYTES = 1024 * 1024;
const AT_ONCE = 2;
/** After this a body gives up its place and goes on arriving, so a slow client holds nobody up for longer. */
const PLACE_MS = 10;

const waiting: (() => void)[] = [];
let reading = 0;

/**
 * Runs `read` at once for a small body, and for large ones a few at a time. Read side by side, they would all be in
 * memory together, and each would be whole only when all were.
 */
export async function inTurn<Result>(bytes: number, read: () => Promise<Result>): Promise<Result> {
  if (bytes < LARGE_BYTES) return read();
  if (reading < AT_ONCE) reading++;
  else await new Promise<void>((resolve) => waiting.push(resolve));
  let timer: NodeJS.Timeout | undefined = setTimeout(leave, PLACE_MS);
  function leave(): void {
    if (timer === undefined) return;
    clearTimeout(timer);
    timer = undefined;
    const next = waiting.shift();
    if (next === undefined) reading--;
    else next();
  }
  return read().finally(leave);
}
