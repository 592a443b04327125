/*
 * Finding a query's nearest vectors takes two passes, and no extension of either database. The first reads a sketch of
 * every vector in scope: one bit for each dimension, its sign. The second reads the best few vectors themselves.
 */

const ID_BYTES = 6;
/** The first pass only has to find candidates, and these are enough for that. */
const SKETCHED_DIMENSIONS = 512;

/** A multiple of three, so that sketches in Base64 can be joined by the database and decoded in one call. */
const sketchBytes = (dimensions: number) => ID_BYTES + 3 * Math.ceil(Math.min(dimensions, SKETCHED_DIMENSIONS) / 24);

/** A memory's id, followed by the signs of its vector. */
export function sketchOf(id: number, vector: Float32Array): string {
  const bytes = Buffer.alloc(sketchBytes(vector.length));
  bytes.writeUIntBE(id, 0, ID_BYTES);
  for (const [at, value] of vector.subarray(0, SKETCHED_DIMENSIONS).entries()) {
    const byte = ID_BYTES + (at >> 3);
    if (value > 0) bytes[byte] = (bytes[byte] as number) | (1 << (at & 7));
  }
  return bytes.toString("base64");
}

/** One signed byte for each dimension. The scale is not kept, since only the direction counts. */
export function quantized(vector: Float32Array): Uint8Array {
  const largest = vector.reduce((most, value) => Math.max(most, Math.abs(value)), 0) || 1;
  return new Uint8Array(Int8Array.from(vector, (value) => Math.round((127 * value) / largest)).buffer);
}

/** The ids of the `count` sketches whose signs agree best with the query. */
export function bestSketches(joined: string, query: Float32Array, count: number): number[] {
  const bytes = Buffer.from(joined, "base64");
  const size = sketchBytes(query.length);
  const worth = worthOfBytes(query, size - ID_BYTES);
  const scores = new Float32Array(bytes.length / size);
  for (let row = 0; row < scores.length; row++) {
    let score = 0;
    for (let at = row * size + ID_BYTES, table = 0; table < worth.length; at++, table += 256) {
      score += worth[table + (bytes[at] as number)] as number;
    }
    scores[row] = score;
  }
  const cutoff = scores.slice().sort().at(-count) ?? Number.NEGATIVE_INFINITY;
  const rows: number[] = [];
  for (let row = 0; row < scores.length; row++) if ((scores[row] as number) >= cutoff) rows.push(row);
  return rows
    .map((row) => ({ id: bytes.readUIntBE(row * size, ID_BYTES), score: scores[row] as number }))
    .sort((a, b) => b.score - a.score || b.id - a.id)
    .slice(0, count)
    .map(({ id }) => id);
}

/** For each byte of a sketch and each value that it can have: the sum of the query's dimensions whose bits are set. */
function worthOfBytes(query: Float32Array, bytes: number): Float32Array {
  const worth = new Float32Array(bytes * 256);
  for (let byte = 0; byte < bytes; byte++) {
    for (let value = 1; value < 256; value++) {
      const bit = 31 - Math.clz32(value);
      worth[byte * 256 + value] = (worth[byte * 256 + value - (1 << bit)] as number) + (query[byte * 8 + bit] ?? 0);
    }
  }
  return worth;
}

/** The cosine, but for the query's own length, which is the same for every vector. */
function similarity(query: Float32Array, stored: Uint8Array): number {
  const vector = new Int8Array(stored.buffer, stored.byteOffset, stored.length);
  let product = 0;
  let squares = 0;
  for (let at = 0; at < vector.length; at++) {
    const value = vector[at] as number;
    product += value * (query[at] as number);
    squares += value * value;
  }
  return product / Math.sqrt(squares || 1);
}

/**
 * How close the nearer half of these vectors are to the query: 1 for the nearest, falling to 0 for the median. It is
 * relative because models differ: unrelated texts have a cosine of 0.1 with one, and of 0.75 with another.
 */
export function closenessOf(
  query: Float32Array,
  rows: readonly { id: number; vector: Uint8Array }[],
): Map<number, number> {
  const scored = rows.map(({ id, vector }) => ({ id, score: similarity(query, vector) }));
  scored.sort((a, b) => b.score - a.score);
  const best = scored[0]?.score ?? 0;
  const median = scored[Math.ceil(scored.length / 2)]?.score ?? 0;
  const nearer = scored.filter(({ score }) => score > median);
  return new Map(nearer.map(({ id, score }) => [id, (score - median) / (best - median)]));
}
