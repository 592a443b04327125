/** One term of a query: how much a match on it says, and the memories that hold it. */
export interface Postings {
  readonly weight: number;
  readonly ids: ReadonlySet<number>;
}

/** What ranking knows of a memory. It never reads the text. */
export interface Candidate {
  readonly id: number;
  readonly project: string | null;
  readonly thread: string;
  readonly position: number;
  readonly digest: string;
  readonly bytes: number;
}

export const REACH = 2;

/** BM25's inverse document frequency. */
export function rarity(holders: number, total: number): number {
  return Math.log(1 + (Math.max(total - holders, 0) + 0.5) / (holders + 0.5));
}

export function bestMatches(postings: readonly Postings[], count: number): number[] {
  const scores = new Map<number, number>();
  for (const { weight, ids } of postings) for (const id of ids) scores.set(id, weight + (scores.get(id) ?? 0));
  return [...scores]
    .sort(([a, scoreA], [b, scoreB]) => scoreB - scoreA || b - a)
    .slice(0, count)
    .map(([id]) => id);
}

export function rank(candidates: readonly Candidate[], postings: readonly Postings[]): Candidate[] {
  const score = ({ id }: Candidate) => postings.reduce((sum, { weight, ids }) => sum + (ids.has(id) ? weight : 0), 0);
  return candidates.filter((candidate) => score(candidate) > 0).sort((a, b) => score(b) - score(a));
}
