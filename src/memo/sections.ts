/*
 * A thread's history mostly repeats the last turn's. So a pass over a whole history cuts it into sections, and runs only on
 * those that have changed, which for a growing thread is the last.
 *
 * A pass is a function at the top level of its module. It is given its section and one key, and can see nothing else of
 * the request, so nothing that it reads can be missing from what its result is remembered under.
 */
import { Attached } from "./attached.ts";

/** Keys are compared member by member, and members by identity. So an object in a key must never change. */
type Key = object;

/** For a pass that reads nothing but its section. */
export const NO_KEY = {};

/** Whether a section may begin at this position. A cut there must not change what the pass makes of the whole list. */
export type CutRule<Element> = (list: readonly Element[], at: number) => boolean;

export const anywhere: CutRule<unknown> = () => true;

/** Where a section stands in its list. */
export interface Place<Result> {
  /** The position of its first element. */
  readonly start: number;
  /** The result for the section before it. */
  readonly previous: Result | undefined;
  /** Its elements' labels, if the pass was given any. */
  readonly labels: readonly string[];
}

/** Sections grow with the list, so that there are never many. Tests replace this, to cut everywhere or nowhere. */
export const sectionLength = { shortestFrom: (start: number) => Math.max(24, start >> 4) };

/** Memoizes a pass in which each section stands alone. It returns a result for each section. */
export function sectionPass<Element, PassKey extends Key, Result>(
  mayCut: CutRule<Element>,
  compute: (section: readonly Element[], key: PassKey) => Result,
): (list: readonly Element[], key: PassKey) => Result[] {
  return memoizedPass(mayCut, (section, key: PassKey) => compute(section, key), false);
}

/** Memoizes a pass in which a section depends on its place. A change in one makes all later ones run again. */
export function cumulativePass<Element, PassKey extends Key, Result>(
  mayCut: CutRule<Element>,
  compute: (section: readonly Element[], key: PassKey, place: Place<Result>) => Result,
): (list: readonly Element[], key: PassKey, labels?: readonly string[]) => Result[] {
  return memoizedPass(mayCut, compute, true);
}

/** A result, and all that it was computed from. */
interface Known<Element, Result> extends Place<Result> {
  readonly section: readonly Element[];
  readonly key: Key;
  readonly result: Result;
}

function memoizedPass<Element, PassKey extends Key, Result>(
  mayCut: CutRule<Element>,
  compute: (section: readonly Element[], key: PassKey, place: Place<Result>) => Result,
  isCumulative: boolean,
) {
  // Kept on a section's first element, and so freed with the history.
  const memo = new Attached<object, Known<Element, Result>>();
  return (list: readonly Element[], key: PassKey, labels: readonly string[] = []): Result[] => {
    const results: Result[] = [];
    for (let start = 0, end = 0; start < list.length; start = end) {
      end = Math.min(list.length, start + sectionLength.shortestFrom(start));
      while (end < list.length && !mayCut(list, end)) end++;
      const first = list[start];
      const holder = typeof first === "object" && first !== null ? first : {};
      const previous = isCumulative ? results.at(-1) : undefined;
      let known = memo.get(holder);
      if (
        known === undefined ||
        known.previous !== previous ||
        !isSameKey(known.key, key) ||
        !isSlice(known.section, list, start, end) ||
        !isSlice(known.labels, labels, start, end)
      ) {
        const section = list.slice(start, end);
        const own = labels.slice(start, end);
        const result = compute(section, key, { start, previous, labels: own });
        known = { start, previous, labels: own, section, key, result };
        memo.set(holder, known);
      }
      results.push(known.result);
    }
    return results;
  };
}

function isSameKey(known: Key, key: Key): boolean {
  if (known === key) return true;
  // An instance of a class may differ in private fields.
  if (key.constructor !== Object) return false;
  const names = Object.keys(key) as (keyof Key)[];
  return names.length === Object.keys(known).length && names.every((name) => Object.is(known[name], key[name]));
}

/** Unlike `===`, `Object.is` does not load the objects that it compares, which would be most of the time that this takes. */
function isSlice(known: readonly unknown[], list: readonly unknown[], start: number, end: number): boolean {
  if (known.length !== Math.max(0, Math.min(end, list.length) - start)) return false;
  for (let at = 0; at < known.length; at++) if (!Object.is(known[at], list[start + at])) return false;
  return true;
}
