import { Attached } from "../memo/attached.ts";
import { type Item, isFromModel, isInstruction } from "./items.ts";
import { isBlank } from "./text.ts";

/**
 * A memo for a pass over a whole history. It cuts the list into sections, and runs `compute` on those that do not hold
 * the very objects that they held the last time, which for a growing thread is the last alone. `inputs` must name all else
 * that `compute` reads. Where the cuts fall depends on nothing but the list.
 */
export type SectionMemo<Element, Result> = (
  list: readonly Element[],
  inputs: readonly unknown[],
  compute: (section: readonly Element[], start: number, previous: Result | undefined) => Result,
) => Result[];

export interface Sectioning<Element> {
  /** Whether a section may begin at this position. By default, any may. */
  mayCut?(list: readonly Element[], at: number): boolean;
  /** Whether a result depends on the sections before it. Otherwise `compute` must not read `start` or `previous`. */
  readonly cumulative?: boolean;
}

interface Known<Element, Result> {
  readonly section: readonly Element[];
  readonly inputs: readonly unknown[];
  readonly previous: Result | undefined;
  readonly result: Result;
}

/** Sections grow with the list, so that there are never many. */
const shortestFrom = (start: number) => Math.max(24, start >> 4);

export function sectionMemo<Element, Result>(sectioning: Sectioning<Element> = {}): SectionMemo<Element, Result> {
  const { mayCut = () => true, cumulative = false } = sectioning;
  const memo = new Attached<object, Known<Element, Result>>();
  return (list, inputs, compute) => {
    const results: Result[] = [];
    for (let start = 0, end = 0; start < list.length; start = end) {
      end = Math.min(list.length, start + shortestFrom(start));
      while (end < list.length && !mayCut(list, end)) end++;
      const first = list[start];
      const key = typeof first === "object" && first !== null ? first : {};
      const previous = cumulative ? results.at(-1) : undefined;
      let known = memo.get(key);
      const holds =
        known !== undefined &&
        known.previous === previous &&
        isSame(known.inputs, inputs, 0, inputs.length) &&
        isSame(known.section, list, start, end);
      if (known === undefined || !holds) {
        const section = list.slice(start, end);
        known = { section, inputs, previous, result: compute(section, start, previous) };
        memo.set(key, known);
      }
      results.push(known.result);
    }
    return results;
  };
}

/** Unlike `===`, `Object.is` does not load the objects that it compares, which is most of the time that this takes. */
function isSame(known: readonly unknown[], list: readonly unknown[], start: number, end: number): boolean {
  if (known.length !== end - start) return false;
  for (let at = start; at < end; at++) if (!Object.is(known[at - start], list[at])) return false;
  return true;
}

/** A history is cut where a model's step begins, if both sides have something to send: no protocol joins across that. */
export function itemSectionMemo<Result>({ cumulative = false } = {}): SectionMemo<Item, Result> {
  return sectionMemo({ mayCut: opensStep, cumulative });
}

function opensStep(items: readonly Item[], at: number): boolean {
  const sends = (fromModel: boolean, from: number, step: number) => {
    for (let near = from; items[near] && isFromModel(items[near] as Item) === fromModel; near += step) {
      if (isAlwaysSent(items[near] as Item)) return true;
    }
    return false;
  };
  const isEdge = isFromModel(items[at] as Item) && !isFromModel(items[at - 1] as Item);
  return isEdge && sends(true, at, 1) && sends(false, at - 1, -1);
}

function isAlwaysSent(item: Item): boolean {
  if (item.type !== "message") return item.type === "tool_call" || item.type === "tool_result";
  return !isInstruction(item) && item.parts.some((part) => part.type === "text" && !isBlank(part.text));
}

export * from "../memo/layered-map.ts";
export * from "../memo/lists.ts";
