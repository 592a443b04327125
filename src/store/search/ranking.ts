import type { MemoryRole } from "../records/memory.ts";

/** One term of a query: the memories that hold it, and how much that says. */
export interface Postings {
  /** In descending order. */
  readonly ids: readonly number[];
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
/** What the memory that is closest in meaning gains, where the best match by words scores 1. */
const MEANING_SHARE = 0.3;

/** Weighs a term by BM25's inverse document frequency among the `total` memories in scope. */
export function weigh(ids: readonly number[], share: number, total: number): Postings {
  const without = Math.max(total - ids.length, 0) + 0.5;
  const weight = share * Math.log(1 + without / (ids.length + 0.5));
  // A common term is near everything, so being near it says even less than holding it.
  return { ids, weight, contextWeight: weight * (without / (total + 1)) ** 2 };
}

/** The ids that match best by themselves, newest first among equals. */
export function shortlist(postings: readonly Postings[], count: number): number[] {
  const cursors = postings.map(({ ids, weight }) => ({ ids, weight, at: 0 }));
  let best: { id: number; score: number }[] = [];
  let cutoff = 0;
  for (;;) {
    let id = 0;
    for (const { ids, at } of cursors) id = Math.max(id, ids[at] ?? 0);
    if (id === 0) break;
    let score = 0;
    for (const cursor of cursors) {
      if (cursor.ids[cursor.at] !== id) continue;
      score += cursor.weight;
      cursor.at += 1;
    }
    if (score > cutoff && best.push({ id, score }) === 2 * count) {
      best = best.sort(byScore).slice(0, count);
      cutoff = best.at(-1)?.score ?? 0;
    }
  }
  return best
    .sort(byScore)
    .slice(0, count)
    .map(({ id }) => id);
}

function holds({ ids }: Postings, id: number): boolean {
  let low = 0;
  for (let high = ids.length; low < high; ) {
    const middle = (low + high) >>> 1;
    if ((ids[middle] ?? 0) > id) low = middle + 1;
    else high = middle;
  }
  return ids[low] === id;
}

/** A candidate that holds some of the query, with a flag for each of the postings. */
interface Match {
  readonly candidate: Candidate;
  readonly held: readonly boolean[];
}

/**
 * Orders the candidates that hold a term, each read in the context of its thread, and those that are close in meaning.
 * A project shows one copy of a text.
 */
export function rank(
  candidates: readonly Candidate[],
  postings: readonly Postings[],
  closeness: ReadonlyMap<number, number>,
): Candidate[] {
  const threads = new Map<string, Map<number, Match>>();
  for (const candidate of candidates) {
    const held = postings.map((term) => holds(term, candidate.id));
    if (!held.includes(true)) continue;
    const thread = threads.get(candidate.thread) ?? new Map<number, Match>();
    threads.set(candidate.thread, thread.set(candidate.position, { candidate, held }));
  }
  const matches = [...threads.values()].flatMap((thread) => scoreThread(thread, postings));
  const byWords = new Map(matches.map(({ id, score }) => [id, score]));
  const best = matches.reduce((most, { score }) => Math.max(most, score), 0) || 1;
  const shown = new Set<string>();
  return candidates
    .filter(({ id }) => byWords.has(id) || closeness.has(id))
    .map((candidate) => {
      const { id } = candidate;
      return { candidate, id, score: (byWords.get(id) ?? 0) + best * MEANING_SHARE * (closeness.get(id) ?? 0) };
    })
    .sort(byScore)
    .map(({ candidate }) => candidate)
    .filter(({ digest, project }) => !shown.has(digest + project) && shown.add(digest + project));
}

function scoreThread(thread: ReadonlyMap<number, Match>, postings: readonly Postings[]) {
  const matches = [...thread.values()].map((match) => ({ match, score: scoreInContext(match, thread, postings) }));
  const best = matches.reduce((most, { score }) => Math.max(most, score), 0);
  return matches.map(({ match: { candidate }, score }) => ({
    id: candidate.id,
    score: (score + THREAD_SHARE * best) * prior(candidate),
  }));
}

function scoreInContext({ candidate, held }: Match, thread: ReadonlyMap<number, Match>, postings: readonly Postings[]) {
  const lenders: { held: readonly boolean[]; share: number }[] = [];
  for (const [distance, share] of BORROWED_BY_DISTANCE) {
    const neighbour = thread.get(candidate.position + distance);
    if (neighbour && areRelated(candidate, neighbour.candidate)) {
      lenders.push({ held: neighbour.held, share: share * focus(neighbour.candidate) });
    }
  }
  return postings.reduce((score, { weight, contextWeight }, term) => {
    const missing = lenders.reduce((rest, lender) => (lender.held[term] ? rest * (1 - lender.share) : rest), 1);
    const borrowed = contextWeight * (1 - missing);
    return score + (held[term] ? weight * focus(candidate) + REPEAT_SHARE * borrowed : borrowed);
  }, 0);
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
