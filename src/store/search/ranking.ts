import type { MemoryRole } from "../records/memory.ts";

/** One term of a query: the memories that hold it, and how much that says. */
export interface Postings {
  readonly ids: ReadonlySet<number>;
  readonly weight: number;
  /** The part of the weight that a neighbour can borrow. */
  readonly contextWeight: number;
}

/** What ranking knows of a memory. It never reads the text. */
export interface Candidate {
  readonly id: number;
  readonly project: string | null;
  readonly thread: string;
  /** Counts from 1 in its thread. */
  readonly position: number;
  readonly role: MemoryRole;
  readonly digest: string;
  readonly bytes: number;
}

/** A reply rarely repeats the words of its question, so a match counts for more after it than before it. */
const BORROWED_BY_DISTANCE: readonly (readonly [distance: number, share: number])[] = [
  [-3, 0.2],
  [-2, 0.6],
  [-1, 0.7],
  [1, 0.3],
  [2, 0.3],
  [3, 0.2],
];
/** How far from a match its neighbours are needed. */
export const REACH = 3;
/** What a neighbour's match adds for a term that the memory holds itself. */
const REPEAT_SHARE = 0.3;
const THREAD_SHARE = 0.75;
/** A thread's first message says what the thread is for. */
const OPENING_BOOST = 1.15;
/** What was said about something usually tells more than a tool's mention of it. */
const TOOL_PRIOR = 0.8;
const IDEAL_BYTES = 400;

/** Weighs a term by BM25's inverse document frequency among the `total` memories in scope. */
export function weigh(ids: ReadonlySet<number>, share: number, total: number): Postings {
  const without = Math.max(total - ids.size, 0) + 0.5;
  const weight = share * Math.log(1 + without / (ids.size + 0.5));
  // A common term is near everything, so being near it says even less than holding it.
  return { ids, weight, contextWeight: weight * (without / (total + 1)) ** 2 };
}

/** The ids that match best by themselves, newest first among equals. */
export function shortlist(postings: readonly Postings[], count: number): number[] {
  const scores = new Map<number, number>();
  for (const { weight, ids } of postings) for (const id of ids) scores.set(id, weight + (scores.get(id) ?? 0));
  const cutoff = Float64Array.from(scores.values()).sort().at(-count) ?? 0;
  const best: { id: number; score: number }[] = [];
  for (const [id, score] of scores) if (score >= cutoff) best.push({ id, score });
  return best
    .sort(byScore)
    .slice(0, count)
    .map(({ id }) => id);
}

/** Orders the candidates that match, each read in the context of its thread. A project shows one copy of a text. */
export function rank(candidates: readonly Candidate[], postings: readonly Postings[]): Candidate[] {
  const threads = new Map<string, Map<number, Candidate>>();
  for (const candidate of candidates) {
    const thread = threads.get(candidate.thread) ?? new Map<number, Candidate>();
    threads.set(candidate.thread, thread.set(candidate.position, candidate));
  }
  const shown = new Set<string>();
  return [...threads.values()]
    .flatMap((thread) => scoreThread(thread, postings))
    .sort(byScore)
    .filter(({ digest, project }) => !shown.has(digest + project) && shown.add(digest + project));
}

function scoreThread(thread: ReadonlyMap<number, Candidate>, postings: readonly Postings[]) {
  const matches = [...thread.values()]
    .filter(({ id }) => postings.some(({ ids }) => ids.has(id)))
    .map((candidate) => ({ ...candidate, score: matchScore(candidate, thread, postings) }));
  const best = matches.reduce((most, { score }) => Math.max(most, score), 0);
  return matches.map((match) => ({ ...match, score: (match.score + THREAD_SHARE * best) * prior(match) }));
}

function matchScore(candidate: Candidate, thread: ReadonlyMap<number, Candidate>, postings: readonly Postings[]) {
  let score = 0;
  for (const { ids, weight, contextWeight } of postings) {
    let missing = 1;
    for (const [distance, share] of BORROWED_BY_DISTANCE) {
      const neighbour = thread.get(candidate.position + distance);
      if (neighbour && ids.has(neighbour.id) && areRelated(candidate, neighbour))
        missing *= 1 - share * focus(neighbour);
    }
    const borrowed = contextWeight * (1 - missing);
    score += ids.has(candidate.id) ? weight * focus(candidate) + REPEAT_SHARE * borrowed : borrowed;
  }
  return score;
}

/** One tool's output does not answer another's. */
const areRelated = (a: Candidate, b: Candidate) => a.role !== "tool_result" || b.role !== "tool_result";

/** A long text holds many words by chance. */
const focus = ({ bytes }: Candidate) => Math.min(1, IDEAL_BYTES / bytes) ** 0.3;

/** A very short message, such as "thanks", seldom holds the answer. That is not so of a short command or output. */
function prior({ role, bytes, position }: Candidate): number {
  if (role === "tool_call" || role === "tool_result") return TOOL_PRIOR;
  return Math.min(1, bytes / IDEAL_BYTES) ** 0.1 * (position === 1 ? OPENING_BOOST : 1);
}

function byScore(a: { id: number; score: number }, b: { id: number; score: number }): number {
  return b.score - a.score || b.id - a.id;
}
